"""Fills a token budget with the best passages."""

from bisect import bisect, insort
from collections import defaultdict
from collections.abc import Callable, Sequence
from operator import attrgetter

from ranking.layout import render
from ranking.passages import Candidate, Excerpt, Goal
from ranking.scoring.candidate_table import continues
from ranking.sentence_trimmer import WORDS, cut
from ranking.text.terms import goal_terms

Scored = tuple[Candidate, float]

MAX_MISFITS = 4  # once so many passages did not fit whole, the budget counts as full
MIN_CUT_BYTES = 90  # less is seldom more than a heading
ID_SPREAD = 1  # a joined excerpt gets a new id, which may take more tokens

_START = attrgetter("start")


def trim(ranked: Sequence[Scored], goal: Goal, max_tokens: int, count: Callable[[str], int]) -> list[Excerpt]:
    """Excerpts, best first, whose text form holds at most `max_tokens` (0: no limit)."""
    if not max_tokens:
        return _excerpts(ranked)
    wanted = set(goal_terms(" ".join((goal.text, *goal.keywords))))
    budget = _Budget(max_tokens, count)
    misfits = 0
    for candidate, score in ranked:
        piece = _fitted(candidate, wanted, budget)
        if piece:
            budget.spend(piece, score)
        misfits += piece is not candidate
        if misfits == MAX_MISFITS:
            break
    # Tokens do not quite add up across joins, so the last word goes to a count of the whole.
    while budget.chosen and count(render(_excerpts(budget.chosen))) > max_tokens:
        budget.chosen.pop()
    return _excerpts(budget.chosen)


class _Budget:
    def __init__(self, tokens: int, count: Callable[[str], int]) -> None:
        self.chosen: list[Scored] = []
        self._left = tokens
        self._count = count
        self._pages: defaultdict[str, list[Candidate]] = defaultdict(list)  # each in reading order

    def fits(self, piece: Candidate) -> bool:
        return self._cost(piece) <= self._left

    def spend(self, piece: Candidate, score: float) -> None:
        self._left -= self._cost(piece)
        insort(self._pages[piece.url], piece, key=_START)
        self.chosen.append((piece, score))

    def _cost(self, piece: Candidate) -> int:
        """Counted between the pieces before and after it, with which it may share a header."""
        page = self._pages[piece.url]
        place = bisect(page, piece.start, key=_START)
        around = page[max(place - 1, 0) : place + 1]
        return self._tokens([*around, piece]) - self._tokens(around) + ID_SPREAD

    def _tokens(self, pieces: list[Candidate]) -> int:
        return self._count(render(_excerpts([(piece, 0) for piece in pieces])) + "\n\n") if pieces else 0


def _fitted(candidate: Candidate, wanted: set[str], budget: _Budget) -> Candidate | None:
    if budget.fits(candidate):
        return candidate
    piece = cut(candidate, wanted, budget.fits)
    if not budget.chosen:  # half a sentence is better than nothing at all
        return piece or cut(candidate, wanted, budget.fits, WORDS)
    return piece if piece and len(piece.text.encode()) >= MIN_CUT_BYTES else None


def _excerpts(chosen: Sequence[Scored]) -> list[Excerpt]:
    runs: list[list[Scored]] = []
    for scored in sorted(chosen, key=lambda scored: (scored[0].url, scored[0].start)):
        if runs and continues(runs[-1][-1][0], scored[0]):
            runs[-1].append(scored)
        else:
            runs.append([scored])
    return sorted(map(_excerpt, runs), key=lambda excerpt: -excerpt.score)


def _excerpt(run: Sequence[Scored]) -> Excerpt:
    first, last = run[0][0], run[-1][0]
    text = "".join(candidate.text for candidate, _ in run)
    return Excerpt(
        url=first.url,
        title=first.title,
        anchor=first.anchor,
        heading_path=first.heading_path,
        text=text,
        start=first.start,
        end=first.start + len(text),
        prefix=first.prefix,
        suffix=last.suffix,
        score=max(score for _, score in run),
        addresses_ai=any(candidate.addresses_ai for candidate, _ in run),
        note=first.note,
    )
