"""The pages that a crawl read, as a tree."""

from bisect import bisect
from collections.abc import Sequence
from dataclasses import dataclass, field

from crawler.urls import page_key
from workers.models.results import Result, Step

HEATS = (0.01, 0.03, 0.1, 0.3)  # a link's score is a probability, so each colour spans a factor of three
MAX_DEPTH = 5  # what fits a phone; deeper pages stay at this level and name their parent


@dataclass
class Branch:
    step: Step
    is_cited: bool
    is_under_its_parent: bool
    children: list["Branch"] = field(default_factory=list)

    @property
    def heat(self) -> int:
        return bisect(HEATS, self.step.score)


def tree_of(steps: Sequence[Step], result: Result) -> list[Branch]:
    """Steps come in the order taken. One whose parent is not among those before it starts a tree."""
    cited = {page_key(page.url) for page in result.pages}
    roots: list[Branch] = []
    places: dict[str, tuple[list[Branch], int]] = {}  # where each page's children go, and their depth
    for step in steps:
        if step.code == "missing":  # a guess at an llms.txt or a sitemap
            continue
        key = page_key(step.url)
        siblings, depth = places.get(page_key(step.parent or ""), (roots, 0))
        branch = Branch(step, key in cited, is_under_its_parent=depth <= MAX_DEPTH)
        siblings.append(branch)
        if key:
            places[key] = (branch.children if depth < MAX_DEPTH else siblings, depth + 1)
    return roots
