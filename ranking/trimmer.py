"""Fills a token budget with the best passages."""

from collections.abc import Callable, Sequence

from ranking.cutter import cut
from ranking.layout import render
from ranking.passages import Candidate, Excerpt, Goal
from ranking.table import continues
from ranking.terms import goal_terms

Scored = tuple[Candidate, float]

PATIENCE = 4  # passages in a row that do not fit, before the budget counts as full
SNIPPET = 10000
WHOLE = 3


def trim(ranked: Sequence[Scored], goal: Goal, max_tokens: int, count: Callable[[str], int]) -> list[Excerpt]:
    """Excerpts, best first, whose text form holds at most `max_tokens` (0: no limit)."""
    if not max_tokens:
        return _excerpts(ranked)
    wanted = set(goal_terms(" ".join((goal.text, *goal.keywords))))
    budget = _Budget(max_tokens, count)
    misfits = 0
    for n, (candidate, score) in enumerate(ranked):
        if n >= WHOLE:
            candidate = (
                cut(candidate, wanted, lambda piece: count(piece.text) <= SNIPPET) or candidate
                if count(candidate.text) > SNIPPET
                else candidate
            )
        piece = candidate if budget.fits(candidate) else cut(candidate, wanted, budget.fits)
        if piece:
            budget.spend(piece, score)
        misfits += piece is not candidate
        if misfits == PATIENCE:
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
        self._pages: dict[str, list[Scored]] = {}
        self._costs: dict[str, int] = {}

    def fits(self, piece: Candidate) -> bool:
        return self._cost_with(piece) - self._costs.get(piece.url, 0) <= self._left

    def spend(self, piece: Candidate, score: float) -> None:
        cost = self._cost_with(piece)
        self._left -= cost - self._costs.get(piece.url, 0)
        self._costs[piece.url] = cost
        self._pages.setdefault(piece.url, []).append((piece, score))
        self.chosen.append((piece, score))

    def _cost_with(self, piece: Candidate) -> int:
        """Of the piece's whole page, since joining a neighbour saves a header."""
        excerpts = _excerpts([*self._pages.get(piece.url, ()), (piece, 0)])
        return self._count(f"{render(excerpts)}\n\n")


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
