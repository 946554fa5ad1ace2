import numpy as np
import pytest

from ranking.models.static import embed_static
from ranking.passages import Candidate, Goal
from ranking.text.bm25 import idf, saturated
from ranking.text.goals import Part, goal_parts, parts_of
from ranking.text.language import is_english
from ranking.text.terms import goal_terms, terms


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Connections were closing", {"connect", "close"}),
        ("`os.cpu_count()`", {"os.cpu_count", "os", "cpu_count", "cpu", "count"}),
        ("HTTPServerError", {"httpservererror", "http", "server", "error"}),
        ("push --force-with-lease -j", {"force-with-lease", "leas", "-j"}),
        (r"x := y ->> \timing %Y", {":=", "->>", r"\timing", "%Y"}),
        ("用ssh改时区", {"ssh", "改时", "时区"}),
        ("ＵＴＦ８ “quoted”—dash", {"utf8", "quot", "dash"}),
        ("हिन्दी Größe", {"हिन्दी", "grösse"}),
    ],
)
def test_terms_hold(text, expected):
    assert expected <= set(terms(text))


def test_rules_and_encoded_data_are_no_terms():
    assert terms(f"---- ____ {'a1' * 100}") == []


def test_a_goal_loses_its_question_words_unless_it_has_no_others():
    assert goal_terms("Why doesn't my pool close?") == ["pool", "close"]
    assert goal_terms("怎么改时区？") == ["改时", "时区"]
    assert goal_terms("with") == ["with"]
    assert "get" in goal_terms("what does get() return")


def test_bm25_saturates_and_prefers_short_passages_and_rare_terms():
    once, twice, often = (saturated(["a"] * n + ["b"] * (90 - n))["a"] for n in (1, 2, 40))
    assert once < twice < 2 * once
    assert often < 2.2
    assert saturated(["a"])["a"] > once
    assert idf(1, 100) > idf(100, 100) > 0


def test_static_vectors_are_unit_rows_that_follow_meaning():
    folder, directory, swallow, empty = embed_static(
        ["delete a folder", "remove a directory", "a swallow", ""]
    )
    assert np.linalg.norm(folder) == pytest.approx(1)
    assert folder @ directory > folder @ swallow + 0.3
    assert not empty.any()


def test_search_text_names_the_page_and_drops_markup():
    text = "## 2.1. Usage\n\nCall **`run()`** as [shown](http://a/b_(c)):\n\n```sh\nls *.py\n```\n"
    candidate = Candidate("u", "Runner — Tool 3 documentation", 0, 0, text, ("2.1. Usage",))
    assert candidate.search_text.startswith("Runner > Usage\n")
    assert candidate.search_text.endswith("as [shown]:\n\nls *.py")
    assert "`" not in candidate.search_text


@pytest.mark.parametrize(
    ("goal", "parts"),
    [
        ("Which port is used, and how do I rotate logs?", 2),
        ("Where are logs kept? How do I change the port?", 2),
        ("日志保存在哪里？端口怎么修改？", 2),
        ("What does the spread operator do and which version added it?", 1),
        ("difference between merge and rebase", 1),
        ("Why is the build slow? What can I do?", 1),
        ("1. Default port 2. Log rotation 3. Backups", 3),
        ("a) the default port, b) log rotation", 2),
        ("What does chmod(1) pass to chmod(2) and f(a) to g(b)?", 1),
        ("Upgrade from 1. 5 to 3. 0", 1),
        ("Is it (1) or (2)?", 1),
        ("", 1),
    ],
)
def test_a_goal_is_split_only_into_questions_that_stand_alone(goal, parts):
    assert len(goal_parts(goal)) == parts


def test_numbered_parts_keep_the_words_that_introduce_them():
    goal = "In psql: (1) list tables, and (2) time a query"
    assert goal_parts(goal) == ["In psql: list tables", "In psql: time a query"]


def test_each_question_gets_its_own_clause_of_expect_and_all_keywords():
    questions = ("Which port is used?", "How are logs rotated?")
    goal = Goal("Ports and logs", ("tcp",), expect="The port is 80; logs rotate daily.", questions=questions)
    assert parts_of(goal) == [
        Part(questions[0], "The port is 80; tcp"),
        Part(questions[1], "logs rotate daily. tcp"),
    ]


def test_a_part_that_the_questions_pass_over_is_still_asked():
    goal = Goal("Which port is used, and how do I rotate logs?", questions=("What is the default port?",))
    assert [part.question for part in parts_of(goal)] == [*goal.questions, "how do I rotate logs?"]


@pytest.mark.parametrize(
    ("text", "english"),
    [
        ("How do I set the time zone?", True),
        ("max_slot_size", True),
        ("de.example.Main -la en_US", True),
        ("Why does the text 中文 turn into escapes?", True),
        ("Is α or β the default for a café's naïve résumé?", True),
        ("apt-get install --reinstall 怎么用", False),
        ("Как изменить часовой пояс?", False),
        ("Wie kann ich die Zeitzone ändern?", False),
        ("¿Cómo cambio la zona horaria?", False),
        ("Comment changer le fuseau horaire ?", False),
    ],
)
def test_english_is_told_from_other_languages(text, english):
    assert is_english(text) == english
