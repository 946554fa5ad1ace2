import random

import numpy as np
import pytest

from crawler.document import Link
from ranking.links.matching import TermCounter
from ranking.links.scorer import LinkScorer
from ranking.passages import Goal
from ranking.text.terms import terms

SITE = "https://example.org/"
OTHERS = [Link(SITE + "about", "About us"), Link(SITE + "install", "Installation", "Download the package")]


def best(goal, *links, keywords=()):
    scores = LinkScorer(Goal(goal, keywords)).score(links)
    assert all(0 <= score <= 1 for score in scores)
    return links[int(np.argmax(scores))]


@pytest.mark.parametrize(
    ("goal", "link"),
    [
        ("rotating logs", Link(SITE + "7", "Rotate a log")),
        ("rotating logs", Link(SITE + "7", "here", "To rotate a log, see here")),
        ("rotating logs", Link(SITE + "how-to/rotate%20logs.html")),
        ("thread pool size", Link(SITE + "7", "ThreadPoolExecutor")),
        ("what does := do", Link(SITE + "7", "The := operator")),
        ("erase a folder", Link(SITE + "7", "Deleting directories")),
        ("怎么修改时区", Link(SITE + "7", "系统时区设置")),
    ],
)
def test_a_link_is_found_by_its_text_context_address_or_meaning(goal, link):
    assert best(goal, *OTHERS, link) == link


def test_keywords_steer():
    links = [*OTHERS, Link(SITE + "7", "Disk space"), Link(SITE + "8", "zqcompact")]
    assert best("free some space", *links) == links[2]
    assert best("free some space", *links, keywords=("zqcompact",)) == links[3]


def test_release_notes_yield_unless_the_goal_asks_for_a_version():
    notes, guide = (
        Link(SITE + "changelog", "Retry with backoff"),
        Link(SITE + "guide", "Retry and backoff settings"),
    )
    assert best("retry with backoff", *OTHERS, notes, guide) == guide
    assert best("which version added retry with backoff", *OTHERS, notes, guide) == notes


@pytest.mark.parametrize(
    "goal", ["When was retry with backoff introduced?", "What release added retry with backoff?"]
)
def test_release_notes_come_first_for_a_features_history(goal):
    guide, notes = (Link(SITE + name, "Retry with backoff") for name in ("retry", "changelog"))
    assert best(goal, *OTHERS, guide, notes) == notes
    assert best("Can an added header change retry with backoff?", *OTHERS, guide, notes) == guide


def test_a_menu_on_every_page_counts_once():
    scorer = LinkScorer(Goal("install the package"))
    pages = [link.url for link in OTHERS]
    scorer.note_links(pages, OTHERS)
    before = scorer.page_scores()
    scorer.note_links(pages[:1] * 30, OTHERS[:1] * 30)
    assert scorer.page_scores() == before


@pytest.mark.parametrize("goal", ["?", "the", "(((", "x" * 5000, "\ud800 logs"])
def test_any_goal_gives_finite_scores(goal):
    scorer = LinkScorer(Goal(goal))
    assert scorer.score([]) == []
    assert scorer.page_scores() == {}
    assert np.isfinite(scorer.score([*OTHERS, Link("")])).all()


def test_the_quick_count_agrees_with_working_out_every_term():
    rng = random.Random(0)
    words = ["copies", "Copying", "happiness", "os.cpu_count", "(CPU),", "rotateLogs", ":=", "时区设置"]
    texts = [" ".join(rng.choices(words, k=rng.randrange(8))) for _ in range(200)]
    wanted = sorted(set(terms(" ".join(words))))
    for term in wanted:
        assert TermCounter([term]).count(texts)[:, 0].tolist() == [terms(text).count(term) for text in texts]
