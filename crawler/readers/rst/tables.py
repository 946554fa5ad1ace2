"""The rows of a list-table or a csv-table, each with its line."""

import csv
import re

from crawler.readers.lines import Line

_ITEM = re.compile(r"[-*+](?: +|$)")


def list_rows(body: list[Line]) -> list[tuple[list[str], int]]:
    """Empty unless the body is a list of lists."""
    rows: list[tuple[list[list[str]], int]] = []
    column = 0
    for text, number in body:
        if row := _ITEM.match(text):
            rows.append(([], number))
            text = " " * row.end() + text[row.end() :]
        words = text.lstrip()
        indent = len(text) - len(words)
        if not words:
            continue
        if rows and (cell := _ITEM.match(words)) and (not rows[-1][0] or indent == column):
            rows[-1][0].append([words[cell.end() :]])
            column = indent
        elif rows and rows[-1][0]:
            rows[-1][0][-1].append(words)
        else:
            return []
    return [([" ".join(cell).strip() for cell in cells], number) for cells, number in rows]


def csv_rows(body: list[Line]) -> list[tuple[list[str], int]]:
    reader = csv.reader((f"{line.text} " if line.text else "" for line in body), skipinitialspace=True)
    try:
        return [([cell.strip() for cell in row], body[reader.line_num - 1].number) for row in reader if row]
    except csv.Error:
        return []
