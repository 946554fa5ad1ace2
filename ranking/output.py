"""The sentences and lines chosen so far, what more of them would cost, and the excerpts that they make."""

import math
from bisect import bisect_right
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ranking import layout
from ranking.page_text import PageText, is_within
from ranking.passages import Candidate, Excerpt
from ranking.sentence_trimmer import is_lead_in, narrowed, split

MAX_CHARS_A_TOKEN = 16
SEPARATOR_TOKENS = 2


class _Chosen(NamedTuple):
    unit: Candidate
    score: float
    is_definition: bool
    addition: int  # the units that were added together have one number


class Output:
    def __init__(self, max_tokens: int, count: Callable[[str], int], page: Callable[[str], PageText]) -> None:
        self.left = float(max_tokens) or math.inf
        self._max_tokens = max_tokens
        self._count = count
        self._page = page
        self._additions: list[list[_Chosen]] = []
        self._starts: dict[tuple[str, int], Candidate] = {}
        self._ends: dict[tuple[str, int], Candidate] = {}
        self._by_page: dict[str, Excerpt] = {}  # one of each page, to price the source lines of others

    @property
    def is_empty(self) -> bool:
        return not self._starts

    def cost(self, units: Sequence[Candidate]) -> int:
        """In tokens, for a run of units. Those that are chosen already cost nothing."""
        new = [unit for unit in units if (unit.url, unit.start) not in self._starts]
        if not new or not self._max_tokens:
            return 0
        excerpt = self._excerpt([_Chosen(unit, 0, False, 0) for unit in new])
        if self.joins(new):
            return self._count(layout.quote(excerpt.text)) + SEPARATOR_TOKENS
        previous = self._by_page.get(excerpt.url) or next(iter(self._by_page.values()), None)
        return self._count(layout.block(excerpt, previous)) + SEPARATOR_TOKENS

    def fitting_start(self, passages: Sequence[Candidate], room: float) -> list[Candidate]:
        """The units of as much of a section as fits, from its start."""
        reach = passages[0].start + room * MAX_CHARS_A_TOKEN
        units = [unit for passage in passages if passage.start < reach for unit in split(passage)]
        if self.cost(units) <= room:
            return units
        fitting = bisect_right(range(1, len(units)), room, key=lambda stop: self.cost(units[:stop]))
        return units[: narrowed(units, range(fitting)).stop]

    def add(self, units: Sequence[Candidate], score: float, *, is_definition: bool = False) -> int:
        """Returns the tokens that it took."""
        cost = self.cost(units)
        self.left -= cost
        new = [unit for unit in units if (unit.url, unit.start) not in self._starts]
        self._additions.append([_Chosen(unit, score, is_definition, len(self._additions)) for unit in new])
        for unit in new:
            self._starts[unit.url, unit.start] = self._ends[unit.url, unit.end] = unit
        if new:
            self._by_page[new[0].url] = self._excerpt(self._additions[-1])
        return cost

    def excerpts(self) -> list[Excerpt]:
        """Best first. Tokens do not add up exactly across joins, so the whole is counted again."""
        while True:
            excerpts = self._joined()
            excess = self._count(layout.render(excerpts)) - self._max_tokens if self._max_tokens else 0
            if excess <= 0:
                return excerpts
            last = self._additions[-1]
            shorter = narrowed([chosen.unit for chosen in last], range(len(last) - 1))
            del last[shorter.stop :]
            if not last:
                self._additions.pop()

    def joins(self, units: Sequence[Candidate]) -> bool:
        """Whether a run of units touches an excerpt of its section."""
        if not units:
            return False
        first, last = units[0], units[-1]
        before, after = self._ends.get((first.url, first.start)), self._starts.get((last.url, last.end))
        return bool(
            (before and before.heading_path == first.heading_path)
            or (after and after.heading_path == last.heading_path)
        )

    def _joined(self) -> list[Excerpt]:
        runs: list[list[_Chosen]] = []
        all_chosen = (chosen for addition in self._additions for chosen in addition)
        for chosen in sorted(all_chosen, key=lambda chosen: (chosen.unit.url, chosen.unit.start)):
            if runs and _continues(runs[-1], chosen):
                runs[-1].append(chosen)
            else:
                runs.append([chosen])
        runs.sort(key=lambda run: min((-chosen.score, chosen.addition) for chosen in run))
        return list(map(self._excerpt, runs))

    def _excerpt(self, run: Sequence[_Chosen]) -> Excerpt:
        first, last = run[0].unit, run[-1].unit
        page, text = self._page(first.url), "".join(chosen.unit.text for chosen in run)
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
            score=max(chosen.score for chosen in run),
            addresses_ai=any(chosen.unit.addresses_ai for chosen in run),
            note=first.note,
            cut_before=page.is_cut_before(first),
            cut_after=page.is_cut_after(first, last, with_subsections=run[-1].is_definition),
        )


def _continues(run: Sequence[_Chosen], following: _Chosen) -> bool:
    """A subsection joins the text that it completes, or a better one that is not the page's opening."""
    first, last, unit = run[0], run[-1], following.unit
    if (last.unit.url, last.unit.end) != (unit.url, unit.start) or not is_within(unit, first.unit):
        return False
    is_lesser = following.score <= first.score and len(first.unit.heading_path) > 1
    completes = following.addition == last.addition or is_lead_in(last.unit)
    return unit.heading_path == last.unit.heading_path or completes or is_lesser
