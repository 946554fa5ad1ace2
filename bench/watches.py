"""Seeded edits to real pages: a watch must report each one to its answer, and none of the others.

Each question's page is watched. One word is changed, in turn in the watched answer and in a paragraph that
is no part of it. The edits are served from memory, so the sites' files stay as they are.
"""

import argparse
import random
import re
import threading
from collections import Counter
from collections.abc import Callable
from functools import partial
from html import unescape
from typing import Any

import goalcrawl
from bench import sites
from bench.questions import Question, letters, read_questions
from bench.stores import empty_home

_PARAGRAPH = re.compile(r"<p\b[^>]*>((?:(?!</?p\b).)*)", re.DOTALL)
_PLAIN_WORD = re.compile(r"(?<= )[a-z]{4,}(?= [^<>]*(?:<|$))")


class EditingHandler(sites.Handler):
    def __init__(self, edited: dict[str, str], *arguments: Any, **options: Any) -> None:
        self.edited = edited
        super().__init__(*arguments, **options)

    def do_GET(self) -> None:  # noqa: N802
        if self.path not in self.edited:
            return super().do_GET()
        body = self.edited[self.path].encode()
        self.send_response(200)
        self.send_header("Content-Type", "text/html; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)
        return None


def edit(source: str, wanted: Callable[[str], bool], rng: random.Random) -> str | None:
    """Change one word of one paragraph whose letters are wanted."""
    places = [
        (paragraph.start(1) + word.start(), paragraph.start(1) + word.end())
        for paragraph in _PARAGRAPH.finditer(source)
        if len(text := _letters_of(paragraph[1])) > 40 and wanted(text)
        for word in _PLAIN_WORD.finditer(paragraph[1])
    ]
    if not places:
        return None
    start, end = rng.choice(places)
    return source[:start] + rng.choice(["seldom", "never", "twelve", "green"]) + source[end:]


def _letters_of(html: str) -> str:
    return letters(unescape(re.sub(r"<[^>]*>", "", html)))


def try_both_edits(
    client: goalcrawl.Client, question: Question, rng: random.Random
) -> tuple[bool, bool] | None:
    """Whether the edit elsewhere, and that to the answer, were reported. None if nothing can be edited."""
    folder, path = sites.read_catalog()[question.site].folder(), f"/{question.answer_paths[0]}"
    source = (folder / path[1:]).read_text(encoding="utf-8", errors="replace")
    edited = {path: source}
    with sites.Server(folder) as server:
        server.RequestHandlerClass = partial(EditingHandler, edited, directory=str(folder))
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            url = f"http://127.0.0.1:{server.server_port}{path}"
            watch = client.watch(url, question.question, max_pages=5)
            answers = [letters(passage.text) for passage in watch.passages if passage.url.startswith(url)]
            reported = []
            for wanted in (
                lambda text: (
                    not any(
                        text[:30] in answer or text[-30:] in answer or answer in text for answer in answers
                    )
                ),
                lambda text: (
                    any(text in answer for answer in answers) and _letters_of(source).count(text) == 1
                ),
            ):
                changed = edit(edited[path], wanted, rng)
                if changed is None:
                    return None
                edited[path], before = changed, len(client.changes(watch=watch.id))
                client.watch(url, question.question, max_pages=5)
                reported.append(len(client.changes(watch=watch.id)) > before)
            return reported[0], reported[1]
        finally:
            server.shutdown()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=25)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    rng = random.Random(args.seed)
    questions = [question for question in read_questions() if question.needs]
    rng.shuffle(questions)
    tally: Counter[str] = Counter()
    with empty_home() as home, goalcrawl.Client(home=home) as client:
        for question in questions:
            if tally["pairs"] == args.pairs:
                break
            if outcome := try_both_edits(client, question, rng):
                tally.update(pairs=1, false_alarms=outcome[0], reported=outcome[1])
                if outcome != (False, True):
                    print(f"{question.id}: false alarm {outcome[0]}, reported {outcome[1]}")
    print(f"{tally['reported']} of {tally['pairs']} edits to the answer were reported")
    print(f"{tally['false_alarms']} of {tally['pairs']} edits elsewhere raised a false alarm")


if __name__ == "__main__":
    main()
