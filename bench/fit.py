"""Fit every weight and threshold of ranking/weights.json, and measure each site with the other sites' values.

The first run parses the sites and runs the models. Both are cached, so a refit costs no model time but for
the few passages that new weights bring into a shortlist. Each step is fitted once for every site left out, on
rows that were themselves computed with their own site left out of the steps before.
"""

import argparse
import json
import random
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import astuple
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from bench import hints, navigation, pools, regression, sites
from bench.fit_cases import Case, Result, print_results
from bench.questions import QUESTIONS, read_questions
from bench.weights import ALL_SITES, LEFT_OUT, Weights, use_weights, write_weights
from goalcrawl.settings import Settings
from ranking import weights as fitted
from ranking.cascade import USUAL
from ranking.models.registry import Models
from ranking.scoring.fusion import section_odds
from ranking.scoring.part_ranking import PartRanking

MATCHES = ["bm25", "likeness", "static", "page", "heading", "phrase"]
PRIORS = [
    "is_code",
    "is_table",
    "is_links",
    "in_release_notes",
    "lacks_wanted_code",
    "has_wanted_number",
    "log_position",
    "log_size",
]
FEATURES = {
    "plain.cheap": [*MATCHES, *PRIORS],
    "plain.embedded": [*MATCHES, *PRIORS, "cosine"],
    "plain.reranked": ["embedded", "reranker"],
    "hinted.cheap": [*MATCHES, *PRIORS, *(f"hint_{name}" for name in MATCHES)],
    "hinted.embedded": [*MATCHES, *PRIORS, *(f"hint_{name}" for name in MATCHES), "cosine", "hint_cosine"],
    "hinted.reranked": ["embedded", "reranker"],
}
# The kinds of hint that each pool is ranked with, and those that each set of weights learns from.
CASES = {"site": list(hints.KINDS), "page": ["none", "given"], "absent": ["none"], "other": ["none"]}
LEARNS_FROM = {"plain": ["none"], "hinted": ["given", "keywords", "invented"]}
# Hardly any labelled answer is a list of links, say, and the weight for that would grow until it was a ban.
PRIOR_RIDGE = 1.0
RIVALS = 100  # for the cheap stage; the rest have almost no chance

ABSENT_SAMPLE = 1 / 3  # of the questions have the pools without the answer, which cost the most model time
# How often the verdict meets each pool, for one time that it meets the answer's page.
FREQUENCY = {"site": 1, "page": 1, "absent": 0.15, "other": 0.5}
# The error rates that the thresholds aim at.
ANSWERED_PRECISION = 0.92
WRONG_STOPS = 0.12  # of the pools without the answer's page, some of which do answer in other words
WRONG_NOT_FOUND = 0.012
STOPS_MISSED = 0.03  # by sparing the models while a crawl runs


class Fit:
    def __init__(self, cases: Sequence[Case]) -> None:
        self.cases = cases
        names = [ALL_SITES, *dict.fromkeys(case.site for case in cases)]
        self.weights: dict[str, Weights] = {left_out: dict(fitted.FITTED) for left_out in names}

    def each(self, kinds: Sequence[str], pool_names: Sequence[str] = ("site", "page")) -> Iterator[Case]:
        """While a case is out, ranking uses the weights that its site had no part in."""
        for case in self.cases:
            if case.kind in kinds and case.pool.name in pool_names:
                use_weights(self.weights[case.site])
                yield case

    def parts(self, kinds: Sequence[str]) -> Iterator[tuple[Case, PartRanking, np.ndarray]]:
        """Each part of each answerable case, and which candidates answer it."""
        for case in self.each(kinds):
            if case.pool.answers:
                for part, right in zip(case.ranking().parts, case.answers(), strict=True):
                    if right.any():
                        yield case, part, right

    def solve(
        self, model: str, names: Sequence[str], rows: Sequence[tuple[str, Any]], solver: Callable
    ) -> None:
        for left_out, weights in self.weights.items():
            values = solver([row for site, row in rows if site != left_out])
            weights[model] = {name: round(float(value), 3) for name, value in zip(names, values, strict=True)}
        print(f"{model}, from {len(rows)}: {self.weights[ALL_SITES][model]}", file=sys.stderr)

    def stage(self, name: str, stage: str) -> None:
        model, rows = f"{name}.{stage}", []
        for case, part, right in self.parts(LEARNS_FROM[name]):
            fusion = part.hinted if name == "hinted" and part.hinted else part.plain
            if fusion is part.plain and name == "hinted":
                continue
            features = np.stack([fusion.features[feature] for feature in FEATURES[model]], axis=1)
            columns = np.flatnonzero(~np.isnan(features).any(axis=1) & (case.pool.table.handicaps == 0))
            if stage == "cheap":
                rivals = columns[np.argsort(-fusion.scores[columns])[:RIVALS]]
                columns = np.union1d(rivals, columns[right[columns]])
            if right[columns].any():
                rows.append((case.site, regression.Choice(features[columns], right[columns])))
        ridge = np.array(
            [PRIOR_RIDGE if feature in PRIORS else regression.RIDGE for feature in FEATURES[model]]
        )
        start = regression.fit_softmax([row for _, row in rows], np.zeros(len(ridge)), ridge)
        self.solve(model, FEATURES[model], rows, partial(regression.fit_softmax, start=start, ridge=ridge))

    def sections(self, name: str) -> None:
        rows = []
        for case, part, right in self.parts(LEARNS_FROM[name]):
            scores = (part.hinted or part.plain).scores
            own = np.exp(scores - scores.max())
            lent = section_odds(case.pool.table, own)
            odds = np.array([own, *lent.values()])
            rows.append((case.site, (odds[:, right].sum(axis=1), odds.sum(axis=1))))
        self.solve(
            f"{name}.sections", list(lent), rows, lambda rows: regression.fit_shares(*_columns(rows))[1:]
        )

    def trust(self) -> None:
        rows = []
        for case, part, right in self.parts([*LEARNS_FROM["hinted"], "swapped"]):
            if part.hinted:
                features = part.trust_features()
                chances = [np.exp(fusion.log_chances[right]).sum() for fusion in (part.hinted, part.plain)]
                rows.append((case.site, (list(features.values()), *chances)))
        self.solve("trust", list(features), rows, lambda rows: regression.fit_gate(*_columns(rows)))

    def verdicts(self, results: Sequence[Result]) -> None:
        for stage in ("cheap", "reranked"):
            names = [
                name for name in results[0].parts[0].evidence if name != "reranker" or stage == "reranked"
            ]
            rows = [
                (result.site, (values, part.is_found, _importance(result.pool)))
                for result in results
                for part in result.parts
                if np.isfinite(values := [part.evidence[name] for name in names]).all()
            ]
            self.solve(f"verdict.{stage}", names, rows, lambda rows: regression.fit_logistic(*_columns(rows)))

    def thresholds(self, results: Sequence[Result]) -> None:
        rows = []
        for result in results:
            use_weights(self.weights[result.site])
            every, cheap = result.confidences(), result.confidences(use_reranker=False)
            row = min(every), max(every), min(cheap), result.is_found, result.is_answerable, result.pool
            rows.append((result.site, row))
        self.solve("thresholds", ["answered", "stop", "not_found", "worth_reading"], rows, _thresholds)

    def links(self, choices: Sequence[navigation.Choice]) -> None:
        for left_out, weights in self.weights.items():
            found = navigation.fit([choice for choice in choices if choice.site != left_out])
            weights |= {f"links.{name}": dict(each) for name, each in found.items()}

    def run(self) -> None:
        for name in LEARNS_FROM:
            self.stage(name, "cheap")
        for case in self.each(list(hints.KINDS)):
            case.run_models(USUAL)
        for name in LEARNS_FROM:
            self.stage(name, "embedded")
            self.stage(name, "reranked")
            self.sections(name)
        self.trust()
        # The verdict reads nothing of a hint, so it is fitted without them.
        results = [case.run_models(USUAL).estimate() for case in self.each(["none"], list(CASES))]
        self.verdicts(results)
        self.thresholds(results)


def _thresholds(rows: Sequence[tuple]) -> list[float]:
    lowest, highest, cheap, is_found, is_answerable, pool = map(np.array, zip(*rows, strict=True))
    of_a_call = np.array(list(map(_importance, pool))) * (pool != "other")
    answered = _least_for(ANSWERED_PRECISION, lowest, is_found, of_a_call + 1e-9)
    stop = max(answered, np.quantile(lowest[np.isin(pool, ["absent", "other"]) & ~is_found], 1 - WRONG_STOPS))
    not_found = np.quantile(
        highest, WRONG_NOT_FOUND, weights=of_a_call * is_answerable, method="inverted_cdf"
    )
    return [answered, stop, not_found, np.quantile(cheap[lowest >= stop], STOPS_MISSED)]


def _least_for(
    precision: float, confidences: np.ndarray, is_found: np.ndarray, importance: np.ndarray
) -> float:
    """The lowest threshold above which that share of the cases have their answer."""
    order = np.argsort(-confidences)
    precisions = (is_found * importance)[order].cumsum() / importance[order].cumsum()
    return confidences[order[np.flatnonzero(precisions >= precision).max(initial=0)]]


def _importance(pool: str) -> float:
    return FREQUENCY[pool] / (ABSENT_SAMPLE if pool in ("absent", "other") else 1)


def _columns(rows: Sequence[tuple]) -> list[np.ndarray]:
    return [np.array(column, float) for column in zip(*rows, strict=True)]


def read_cases(args: argparse.Namespace) -> list[Case]:
    questions, catalog = read_questions(args.questions), sites.read_catalog(args.catalog)
    goals = hints.read_goals(questions)
    models = Models(Settings(**dict(args.set)).for_workers().ranking)
    models.recent_vectors = models.recent_judgements = pools.DiskCache()
    cases = []
    for name in args.site or sorted({question.site for question in questions}):
        asked = [
            question for question in questions if question.site == name and question.id in goals["given"]
        ]
        for pool in pools.site_pools(name, catalog[name], asked, goals, models) if asked else ():
            chosen = [pool]
            if pool.name == "absent":
                is_sampled = random.Random(f"absent {pool.question.id}").random() < ABSENT_SAMPLE
                chosen = [pool, pools.other_page(pool)] if is_sampled else []
            cases += [
                Case(each, kind, goals[kind][pool.question.id], models)
                for each in chosen
                for kind in CASES[each.name]
            ]
    return cases


def read_link_choices(args: argparse.Namespace) -> list[navigation.Choice]:
    def record() -> list[tuple]:
        questions = [question for question in read_questions(args.questions) if question.needs]
        return list(map(astuple, navigation.record_choices(questions, sites.read_catalog(args.catalog))))

    return [navigation.Choice(*fields) for fields in pools.cached("links/choices", record)]


def parse_arguments(arguments: Sequence[str] | None = None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    add = parser.add_argument
    add("questions", type=Path, nargs="?", default=QUESTIONS)
    add("--site", nargs="+", help="only these sites")
    add("--set", action="append", default=[], type=lambda text: text.split("=", 1), metavar="SETTING=VALUE")
    add("--catalog", type=Path, default=sites.CATALOG)
    add("--write", action="store_true", help="replace ranking/weights.json and bench/left-out-weights.json")
    add("--no-fit", action="store_true", help="only measure, with the weights in those files")
    add(
        "--measure",
        nargs="*",
        choices=hints.KINDS,
        default=list(hints.KINDS),
        help="with these kinds of hint",
    )
    return parser.parse_args(arguments)


def main() -> None:
    args = parse_arguments()
    fit = Fit(read_cases(args))
    if args.no_fit:
        fit.weights |= json.loads(LEFT_OUT.read_bytes())
    else:
        fit.run()
        fit.links(read_link_choices(args))
    if args.write:
        write_weights(fit.weights)
    if results := [case.run_models(USUAL).result() for case in fit.each(args.measure)]:
        print_results(results, fit.weights)


if __name__ == "__main__":
    main()
