"""How soon link choice reaches the answer's page. Nothing is served or ranked, so this takes a minute.

It walks the frontier over the sites' files in windows of four, with no early stop. Index files and
missing files count as pages. `--fit` also prints the weights for ranking/links.py that fit these walks
best (a softmax over the unread pages at each choice), and how each site fares with the others' weights.
"""

import argparse
import time
from collections import defaultdict
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from statistics import mean, median

import numpy as np

from bench import sites
from bench.questions import QUESTIONS, Question, read_questions
from crawler.document import Document
from crawler.errors import CrawlError
from crawler.frontier.frontier import Frontier
from crawler.frontier.scope import Scope
from crawler.items import Visit
from crawler.readers import read
from crawler.urls import page_key
from ranking.links.scorer import WEIGHTS, LinkScorer
from ranking.passages import Goal

MAX_PAGES = 30
WITHIN = (4, 6, 8, 12, 20, 30)
RIDGE = 0.05


@dataclass
class Choice:
    evidence: np.ndarray  # a row for each unread page, a column for each weight
    answers: np.ndarray  # which rows hold the answer


@dataclass
class CrawlSummary:
    question: Question
    paths: list[str] = field(default_factory=list)
    choices: list[Choice] = field(default_factory=list)
    cpu_s: float = 0

    @property
    def pages_needed(self) -> int:
        found = (n for n in range(MAX_PAGES + 1) if self.question.is_fetched_in(self.paths[:n]))
        return next(found, MAX_PAGES + 1)


@lru_cache(maxsize=1000)
def _document(file: Path, url: str) -> Document | None:
    try:
        return read(file.read_bytes(), url, "text/html" if file.suffix == ".html" else "")
    except (OSError, CrawlError):
        return None


def walk(question: Question, site: sites.Site) -> CrawlSummary:
    visits = [Visit(f"http://docs.invalid{site.base}{site.start}")]
    scorer = LinkScorer(Goal(question.question))
    frontier = Frontier(Scope(visits[0].url), scorer, None)
    result = CrawlSummary(question)
    while visits:
        result.paths += [site.file_of(visit.url) for visit in visits]
        if question.is_fetched_in(result.paths):
            break
        files = [site.folder() / site.file_of(visit.url) for visit in visits]
        documents = [None if v.is_index else _document(f, v.url) for v, f in zip(visits, files, strict=True)]
        started = time.process_time()
        for visit, file, document in zip(visits, files, documents, strict=True):
            if document:
                frontier.add_page(visit, visit.url, document)
            elif visit.is_index and file.is_file():
                frontier.add_index(visit, file.read_bytes())
        visits = frontier.take(min(4, MAX_PAGES - len(result.paths)))
        result.cpu_s += time.process_time() - started
        if len(question.needs) == 1 and sum(not visit.is_index for visit in visits) > 1:
            urls = [
                *(v.url for v in visits if not v.is_index),
                *(link.url for link, _ in frontier.best_unread(500)),
            ]
            result.choices.append(_choice(question, site, scorer, urls))
    return result


def _choice(question: Question, site: sites.Site, scorer: LinkScorer, urls: list[str]) -> Choice:
    rows = {page: row for row, page in enumerate(scorer.page_scores())}
    urls = [url for url in urls if page_key(url) in rows]
    evidence = np.stack([values[0] for values in scorer.evidence().values()], axis=1)
    answers = [question.is_fetched_in([site.file_of(url)]) for url in urls]
    return Choice(evidence[[rows[page_key(url)] for url in urls]], np.array(answers))


def fit(choices: list[Choice]) -> np.ndarray:
    """Newton's method on the chance that the softmax gives to the answer's pages."""
    weights = np.array(list(WEIGHTS.values()))
    for _ in range(10):
        gradient, hessian = RIDGE * weights, RIDGE * np.eye(len(weights))
        for choice in choices:
            chances = _chances(choice, weights)
            expected = chances @ choice.evidence
            gradient += expected - np.average(choice.evidence, axis=0, weights=chances * choice.answers)
            hessian += (choice.evidence.T * chances) @ choice.evidence - np.outer(expected, expected)
        weights = weights - np.linalg.solve(hessian, gradient).clip(-1, 1)
    return weights


def _chances(choice: Choice, weights: np.ndarray) -> np.ndarray:
    odds = np.exp(choice.evidence @ weights)
    return odds / odds.sum()


def print_fit(walks: list[CrawlSummary]) -> None:
    by_site = defaultdict(list)
    for each in walks:
        by_site[each.question.site] += [choice for choice in each.choices if choice.answers.any()][:2]
    losses = []
    for name, choices in by_site.items():
        weights = fit([choice for other, theirs in by_site.items() if other != name for choice in theirs])
        own = [-np.log(_chances(choice, weights)[choice.answers].sum()) for choice in choices]
        losses += own
        print(f"{name:12} log loss with the other sites' weights {mean(own):.2f}")
    weights = fit([choice for choices in by_site.values() for choice in choices])
    print(f"{'all':12} {mean(losses):.3f}", dict(zip(WEIGHTS, weights.round(1).tolist(), strict=True)))


def print_walks(walks: list[CrawlSummary]) -> None:
    print(f"{'fetched within':14}   n", *(f"{pages:5}" for pages in WITHIN), "median  CPU-s")
    for name in [*dict.fromkeys(each.question.site for each in walks), "total"]:
        group = [each for each in walks if name in (each.question.site, "total")]
        needed = [each.pages_needed for each in group]
        shares = (f"{mean(n <= pages for n in needed):5.0%}" for pages in WITHIN)
        print(f"{name:14}{len(group):4}", *shares, f"{median(needed):6g}{mean(w.cpu_s for w in group):7.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("questions", type=Path, nargs="*", default=[QUESTIONS])
    parser.add_argument("--site", nargs="+", help="only these sites")
    parser.add_argument("--misses", type=int, metavar="PAGES", help="show each walk that needed more pages")
    parser.add_argument("--fit", action="store_true")
    parser.add_argument("--catalog", type=Path, default=sites.CATALOG)
    args = parser.parse_args()
    catalog = sites.read_catalog(args.catalog)
    questions = sorted((q for path in args.questions for q in read_questions(path)), key=lambda q: q.site)
    walks = [walk(q, catalog[q.site]) for q in questions if q.needs and q.site in (args.site or [q.site])]
    for each in walks:
        if args.misses is not None and each.pages_needed > args.misses:
            print(each.question.id, each.question.question, each.question.answer_paths)
            print("   ", *each.paths)
    print_walks(walks)
    if args.fit:
        print_fit(walks)


if __name__ == "__main__":
    main()
