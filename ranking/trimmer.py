"""Fills a token budget with the text most likely to answer, in excerpts that can be read alone."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import groupby, islice

import numpy as np
from numpy.typing import NDArray

from ranking.definitions import Definition, find_definitions, is_only_names, name_parts, symbols_in
from ranking.output import Output
from ranking.page_text import PageText, is_within
from ranking.passages import Candidate, Excerpt, Goal
from ranking.sentence_trimmer import WORDS, completions, has_body, split
from ranking.text.terms import goal_terms, terms
from ranking.verdict import verdict_of

PageSource = Callable[[str], Sequence[Candidate]]  # a URL to all of its page's passages

MAX_RANKED = 200
WEAK = 6.5  # in log-odds behind the best passage; a sure answer lowers it by up to 3
UNRELATED = 9.0  # a section so far behind is not even listed
MAX_CONFIDENCE = 0.95  # the verdict errs about this often however sure it is
DEFINITION_SHARE = 0.4  # of the budget, for a definition when the goal asks more than what a name means
NEAR_MISSES = 3  # passages that are returned however little they have to do with the goal
LOOKUP_SCORE = 1.0
MAX_MISFITS = 4  # once so many passages did not fit whole, the budget counts as full
MIN_CUT_BYTES = 250  # less is seldom worth a source line


@dataclass(frozen=True, slots=True)
class Ranked:
    """The scores of a goal's candidates, which are grouped by page."""

    candidates: Sequence[Candidate]
    log_odds: NDArray[np.float64]  # a row for each part of the goal
    confidences: Sequence[float]  # for each part
    scores: Sequence[float]  # 0 to 1, as results show them
    favourites: Sequence[int] = ()  # the reranker's, which are returned however far behind they are

    def best_first(self) -> list[int]:
        return list(np.argsort(self.behind().min(axis=0), kind="stable").tolist())

    def behind(self) -> NDArray[np.float64]:
        """Measured from each part's own best, so that every part gets its share of the budget."""
        behind: NDArray[np.float64] = self.log_odds.max(axis=1, keepdims=True) - self.log_odds
        return behind

    def definitions(self, goal: Goal) -> list[Definition]:
        return find_definitions(goal.text, [self.candidates[column] for column in self.best_first()])

    def answers_lookup(self, goal: Goal, *, with_rows: bool = True) -> bool:
        """Whether the goal asks only for definitions, and each of them is here."""
        if set(goal.questions) - {goal.text}:
            return False
        found = self.definitions(goal)
        names = {each.name for each in found if each.is_whole_goal and (with_rows or not each.is_row)}
        return bool(names) and names.issuperset(symbols_in(goal.text))


def trim(
    ranked: Ranked, goal: Goal, max_tokens: int, count: Callable[[str], int], pages: PageSource | None = None
) -> list[Excerpt]:
    """Excerpts, best first, whose text form holds at most `max_tokens` (0: no limit).

    `pages` is needed where the candidates are only a sample of each page.
    """
    return _Trimmer(ranked, goal, max_tokens, count, pages).excerpts()


def next_best(ranked: Ranked, excerpts: Sequence[Excerpt], count: int) -> list[Candidate]:
    """The best passage of each of the best sections that no excerpt is from."""
    seen = {(excerpt.url, excerpt.heading_path) for excerpt in excerpts}
    found: list[Candidate] = []
    behind = ranked.behind().min(axis=0)
    for column in ranked.best_first()[:MAX_RANKED]:
        if len(found) == count or behind[column] >= UNRELATED:
            break
        candidate = ranked.candidates[column]
        section = candidate.url, candidate.heading_path
        is_shown = any(e.url == candidate.url and e.start <= candidate.start < e.end for e in excerpts)
        if not is_shown and section not in seen and candidate.kind != "links" and has_body(candidate):
            seen.add(section)
            found.append(candidate)
    return found


class _Trimmer:
    def __init__(
        self,
        ranked: Ranked,
        goal: Goal,
        max_tokens: int,
        count: Callable[[str], int],
        pages: PageSource | None,
    ) -> None:
        by_url = {url: list(page) for url, page in groupby(ranked.candidates, lambda each: each.url)}
        self._page = cache(lambda url: PageText((pages and pages(url)) or by_url[url]))
        self._ranked = ranked
        self._goal = goal
        self._wanted = set(goal_terms(" ".join((goal.text, goal.expect, *goal.keywords, *goal.questions))))
        self._output = Output(max_tokens, count, self._page)

    def excerpts(self) -> list[Excerpt]:
        ranked, output = self._ranked, self._output
        found = _innermost(ranked.definitions(self._goal))
        if not (ranked.answers_lookup(self._goal) and self._add_looked_up(found)):
            room, defined = output.left * DEFINITION_SHARE, []
            for definition in found:
                passages = self._passages_of(definition)
                if (units := output.fitting_start(passages, room)) and units[-1].end == passages[-1].end:
                    room -= output.add(units, max(*ranked.scores, *ranked.confidences), is_definition=True)
                    defined.append(definition)
            self._add_passages(self._worth_returning(defined))
        return output.excerpts()

    def _add_looked_up(self, found: Sequence[Definition]) -> bool:
        """Only definitions, each name with an equal share. Returns whether any text fitted."""
        ranked, output = self._ranked, self._output
        for place, definition in enumerate(found):
            passages = self._passages_of(definition)
            room = output.left / len({each.name for each in found[place:]})
            units = output.fitting_start(passages, room)
            is_cut = not units or units[-1].end < passages[-1].end
            if is_cut and place and definition.name == found[place - 1].name:
                continue  # an overload is given whole or not at all
            if is_cut and not is_only_names(self._goal.text, [each.name for each in found]):
                # What the goal asks about a long definition, such as its default, may stand anywhere in it.
                opening, inside = output.fitting_start(passages, room * DEFINITION_SHARE), set(passages)
                output.add(opening, LOOKUP_SCORE, is_definition=True)
                self._add_passages(
                    [each for each in ranked.best_first() if ranked.candidates[each] in inside]
                )
            else:
                output.add(units, LOOKUP_SCORE, is_definition=True)
        return not output.is_empty

    def _passages_of(self, definition: Definition) -> list[Candidate]:
        passage = definition.passage
        return [passage] if definition.is_row else self._page(passage.url).section(passage)

    def _worth_returning(self, defined: Sequence[Definition]) -> list[int]:
        """Columns without repeats, by the chance that they hold an answer which the best passages lack."""
        ranked, candidates = self._ranked, self._ranked.candidates
        behind, doubts = ranked.behind(), 1 - np.minimum(ranked.confidences, MAX_CONFIDENCE)
        unlikeliness = (behind - np.log(doubts)[:, None]).min(axis=0)
        by_text: dict[str, int] = {}
        for column in np.argsort(unlikeliness, kind="stable")[:MAX_RANKED].tolist():
            if unlikeliness[column] >= WEAK and column not in ranked.favourites:
                continue
            is_a_parts_best = len(behind) > 1 and not behind[:, column].min()
            if is_a_parts_best or not any(self._is_stray(candidates[column], each) for each in defined):
                by_text.setdefault(" ".join(candidates[column].text.split()), column)
        columns = [column for column in by_text.values() if has_body(candidates[column])]
        if not columns and not defined:  # only headings match, so the text under them is the best there is
            bodies = (column for column in ranked.best_first() if has_body(candidates[column]))
            return list(islice(bodies, NEAR_MISSES)) or [column for text, column in by_text.items() if text]
        if verdict_of(ranked.confidences) == "not_found":
            # That verdict can be wrong, so the budget is used, but not on text with no word of the goal.
            related = (
                column for column in columns[NEAR_MISSES:] if self._hits(candidates[column].search_text)
            )
            return [*columns[:NEAR_MISSES], *related]
        return columns

    def _hits(self, text: str) -> int:
        return len(self._wanted.intersection(terms(text)))

    def _is_stray(self, candidate: Candidate, definition: Definition) -> bool:
        """A piece from inside a neighbouring definition, which could be taken for a part of this one."""
        own = definition.passage
        is_neighbour = candidate.url == own.url and candidate.heading_path[:-1] == own.heading_path[:-1]
        return (
            is_neighbour
            and not definition.is_row
            and not is_within(candidate, own)
            and name_parts(definition.name)[-1] not in candidate.text
            and self._page(candidate.url).is_cut_before(split(candidate)[0])
        )

    def _add_passages(self, columns: Sequence[int]) -> None:
        ranked, output = self._ranked, self._output
        # Each part's best passage goes first, and leaves room for those of the other parts.
        bests = list(dict.fromkeys(min(columns, key=row.__getitem__) for row in ranked.behind() if columns))
        for place, column in enumerate(bests):
            self._add(ranked.candidates[column], ranked.scores[column], output.left / (len(bests) - place))
        misfits = 0
        for column in columns:
            misfits += not self._add(ranked.candidates[column], ranked.scores[column], output.left)
            if misfits == MAX_MISFITS:
                break

    def _add(self, candidate: Candidate, score: float, room: float) -> bool:
        """Adds a passage, or else as much of it as fits. Returns whether all of it did."""
        output = self._output
        units, own = self._page(candidate.url).around(candidate)
        if whole := self._completed(units, own, room):
            output.add(whole, score)
            return True
        part = self._best_part(units, own, room, self._completed)
        if output.is_empty:  # half a sentence is better than nothing at all
            words = split(candidate, WORDS)
            part = part or self._best_part(words, range(len(words)), room, self._as_it_is)
        elif sum(len(unit.text.encode()) for unit in part) < MIN_CUT_BYTES and not output.joins(part):
            return False
        output.add(part, score)
        return False

    def _best_part(
        self,
        units: list[Candidate],
        own: range,
        room: float,
        fitted: Callable[[list[Candidate], range, float], list[Candidate]],
    ) -> list[Candidate]:
        """The longest stretch that fits, around the unit with the most words of the goal."""
        hits = [self._hits(units[index].text) for index in own]
        best = own[hits.index(max(hits))]
        if self._output.joins(units[own.start : own.start + 1]):
            best = own.start  # reading on needs no source line and leaves no gap
        start, stop = best, best + 1
        if not self._as_it_is(units, range(start, stop), room):
            return []
        while stop < own.stop and self._as_it_is(units, range(start, stop + 1), room):
            stop += 1
        while start > own.start and self._as_it_is(units, range(start - 1, stop), room):
            start -= 1
        return fitted(units, range(start, stop), room)

    def _completed(self, units: list[Candidate], span: range, room: float) -> list[Candidate]:
        return next(
            filter(None, (self._as_it_is(units, each, room) for each in completions(units, span))), []
        )

    def _as_it_is(self, units: list[Candidate], span: range, room: float) -> list[Candidate]:
        chosen = units[span.start : span.stop]
        return chosen if self._output.cost(chosen) <= room else []


def _innermost(found: Sequence[Definition]) -> list[Definition]:
    """In "Chart padding", the first name only says which padding is meant."""

    def holds(outer: Definition, inner: Definition) -> bool:
        is_other = outer.name != inner.name and outer.passage.url == inner.passage.url and not outer.is_row
        is_deeper = inner.is_row or inner.passage.heading_path != outer.passage.heading_path
        return is_other and is_deeper and is_within(inner.passage, outer.passage)

    return [each for each in found if not any(holds(each, other) for other in found)]
