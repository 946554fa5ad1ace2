"""The command that makes the store match a file."""

import json
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from goalcrawl.cli import flags
from goalcrawl.cli.output import connected, say, warn

if TYPE_CHECKING:
    from workers.models.manifest import Applied

app = typer.Typer()

_MARKS = {"add": "+", "change": "~", "remove": "-", "unlisted": "?"}


@app.command()
def apply(
    file: Annotated[Path, Argument(help="The sites and watches, as TOML.")] = Path("goalcrawl.toml"),
    dry_run: Annotated[bool, Option("--dry-run", help="Show the difference, and change nothing.")] = False,
    prune: Annotated[
        bool, Option("--prune", help="Delete the sites and watches that are not listed, with their pages.")
    ] = False,
    as_json: flags.Json = False,
) -> None:
    """Make the store match a file of sites and watches. New and changed sites are crawled in the background.

    `goalcrawl sites --toml` writes such a file from a store.
    """
    with connected(as_json) as client:
        applied = client.apply(file, dry_run=dry_run, prune=prune)
    say(applied.model_dump_json() if as_json else _text(applied))
    for notice in applied.notices:
        warn(notice)


def _text(applied: "Applied") -> str:
    lines = []
    for each in applied.differences:
        lines.append(f"{_MARKS[each.action]} {each.kind} {each.name}  {each.url}")
        lines += [
            f"    {name}: {json.dumps(old, ensure_ascii=False)} -> {json.dumps(new, ensure_ascii=False)}"
            for name, (old, new) in each.fields.items()
        ]
    count: Counter[str] = Counter(each.action for each in applied.differences)
    verbs = ("to add", "to change", "to remove") if applied.dry_run else ("added", "changed", "removed")
    totals = [
        f"{count[action]} {verb}" for action, verb in zip(("add", "change", "remove"), verbs, strict=True)
    ]
    lines.append(f"{', '.join(totals)}, {applied.unchanged} unchanged.")
    if count["unlisted"]:
        lines.append(f"{count['unlisted']} not in the file (?) and kept. --prune deletes them.")
    if applied.job_ids:
        lines.append(f"Crawls started: {len(applied.job_ids)}. `goalcrawl sites` shows their progress.")
    return "\n".join(lines)
