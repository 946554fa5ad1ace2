import pytest

from ranking.definitions import find_definitions, symbols_in
from ranking.passages import Candidate, Goal
from tests.ranking.test_trimmer import prose, read_page

API = f"""<h1>paths</h1>
<dl><dt id="paths.merge">paths.merge(first, second)</dt><dd><p>Merges two paths. {prose(18)}</p>
<p>{prose(12, "Herons wade")}</p><p>New in version 3.9.</p></dd></dl>
<dl><dt id="paths.split">paths.split(path)</dt><dd><p>Splits a path. {prose(16, "Ducks swim")}</p>
<p>New in version 3.2, which added the version check. {prose(5, "Geese fly")}</p></dd></dl>
<h2 id="tips">Tips on paths.merge</h2><p>Call paths.merge before you call paths.merge again.</p>
<h2 id="settings">Settings</h2><table><tr><th>Name<th>Use<tr><td>CACHE_SIZE<td>Entries kept
<tr><td><code>CACHE_TTL</code><td>Seconds kept<tr><td>CACHE_DIR<td>Where they are kept</table>
<h3 id="trim-1">trimEnd</h3><p>Trims spaces.</p><h3 id="trim-2">trimEnd</h3><p>Trims a given letter.</p>"""


@pytest.fixture
def select(cheap_ranker):
    def selection(goal, max_tokens=2000):
        cascade = cheap_ranker.start(Goal(goal))
        cascade.add(read_page(API)[1])
        return cascade.select(max_tokens)

    return selection


@pytest.mark.parametrize("goal", ["paths.merge", "What does `merge` do?", "merge() signature", "merge"])
def test_a_lookup_returns_the_whole_definition_and_nothing_else(select, goal):
    selection = select(goal)
    (excerpt,) = selection.excerpts
    assert selection.verdict == "answered"
    assert excerpt.text.startswith("paths.merge(first, second)")
    assert excerpt.text.rstrip().endswith("New in version 3.9.")


def test_a_question_about_a_name_gets_its_definition_first_and_no_piece_of_its_neighbour(select):
    excerpts = select("Which version added paths.merge?").excerpts
    assert excerpts[0].text.startswith("paths.merge(")
    assert "version 3.9" in excerpts[0].text
    assert not any("version 3.2" in each.text and "paths.split(" not in each.text for each in excerpts)


def test_a_definition_that_does_not_fit_is_cut_at_its_end_with_a_mark(select):
    (excerpt,) = select("paths.merge", 150).excerpts
    assert excerpt.text.startswith("paths.merge(")
    assert excerpt.cut_after


def test_a_setting_in_a_table_comes_as_its_row_under_the_header(select):
    (excerpt,) = select("default of CACHE_TTL").excerpts
    assert excerpt.prefix.startswith("| Name | Use |")
    assert excerpt.text == "| `CACHE_TTL` | Seconds kept |\n"


def test_a_name_inside_another_is_the_one_that_is_meant(select):
    (excerpt,) = select("`Settings` CACHE_TTL").excerpts
    assert "CACHE_SIZE" not in excerpt.text


def test_overloads_come_together(select):
    text = "".join(excerpt.text for excerpt in select("trimEnd").excerpts)
    assert text.count("Trims spaces") == text.count("Trims a given") == 1


@pytest.mark.parametrize(
    ("goal", "heading", "is_defined"),
    [
        ("--force", "-f, --force", True),
        ("-F", "-f, --force", False),
        ("--no-verify", "--[no-]verify", True),
        ("--depth", "--depth=<depth>", True),
        ("--force", "--force-with-lease", False),
        ("work_mem", "work_mem (integer)", True),
        ("work_mem", "Tuning work_mem", False),
        ("journal_mode", "PRAGMA schema.journal_mode;", True),
        ("Vec::retain", "pub fn retain<F>(&mut self, f: F) where F: FnMut(&T) -> bool", True),
        ("Map::retain", "pub fn retain<F>(&mut self, f: F)", False),
        ("os.path.join", "shlex.join(words)", False),
        ("cache", "@functools.cache(function)", True),
        ("List_New", "PyObject *List_New(Py_ssize_t len)", True),
        ("windowHint", "◆ windowHint()", True),
        ("KeepAlive", "KeepAlive Directive", True),
        ("encryption", "Encryption", False),
    ],
)
def test_which_headings_define_a_name(goal, heading, is_defined):
    candidate = Candidate("http://a.invalid/struct.Vec.html", "Vec", 0, 0, "Text.\n", (heading,))
    assert bool(find_definitions(goal, [candidate])) == is_defined


def test_only_words_written_as_code_are_names():
    goal = "Does a well-known call, e.g. open() or `zip`, use os.getcwd or --dry-run in 3.11?"
    assert symbols_in(goal) == ["open", "zip", "os.getcwd", "--dry-run"]
