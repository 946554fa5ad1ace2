"""Folders and repositories, through the same jobs as web sites."""

import pytest

from crawler.sources import git as git_source
from crawler.sources import indexing
from goalcrawl import GoalcrawlError
from tests.support.processes import until
from tests.support.site import Reply, redirect
from tests.support.sources import GUIDE, commit, serve_repository, write

GOAL = "When does a request time out?"
LINE = GUIDE.splitlines().index("## Timeouts") + 1


@pytest.fixture
def folder(tmp_path):
    files = {"guide.md": GUIDE, "more/colours.rst": "Colours\n=======\n\nWidgets are blue.\n"}
    return write(tmp_path / "docs", files | {"secrets.json": '{"key": "hunter2"}'})


def answer(result):
    return next(passage for passage in result.passages if "times out" in passage.text)


def code_of(call, *arguments, **options):
    with pytest.raises(GoalcrawlError) as failed:
        call(*arguments, **options)
    return failed.value.code


def test_a_folder_is_indexed_cited_by_line_and_refreshed(client, folder, monkeypatch):
    monkeypatch.chdir(folder.parent)
    first = client.index("docs")
    assert (first.site, first.stats.pages_fetched) == (str(folder), 2)
    assert first.stats.skipped == {"unsupported_type": 1}
    found = client.query(GOAL, sites=["./docs"])
    assert answer(found).line == LINE
    assert f"{folder}/guide.md:{LINE}" in found.text()
    assert "30 seconds" in client.fetch(around=answer(found).id).text()

    write(folder, {"guide.md": GUIDE.replace("30", "60"), "new.txt": "Widgets hum."})
    (folder / "more/colours.rst").unlink()
    assert client.verify(answer(found).id)[0].status == "edited"
    monkeypatch.setattr(indexing, "SLICE_S", 0)  # one file in each slice
    second = client.index("./docs")
    assert second.page_changes == {"added": 1, "changed": 1, "removed": 1}
    assert second.site_health.state == "complete"
    assert "60 seconds" in answer(client.query(GOAL, sites=["docs"])).text
    third = client.index("./docs")
    assert (third.stats.pages_fetched, third.stats.pages_revalidated) == (0, 2)

    folder.rename(folder.with_name("unmounted"))
    assert code_of(client.index, "./docs") == "no_such_file"
    folder.mkdir()
    assert code_of(client.index, "./docs") == "no_documents"
    assert [(site.state, site.pages) for site in client.sites()] == [("failing", 2)]


def test_a_goal_reads_the_likeliest_files_first_and_can_be_watched(client, folder):
    write(folder, {f"a{number}.md": f"# Part {number}\n\nWidgets have parts." for number in range(20)})
    assert answer(client.crawl(str(folder), GOAL, max_pages=1, no_store=True)).line == LINE
    client.watch(str(folder), GOAL, max_pages=2)
    write(folder, {"guide.md": GUIDE.replace("30", "60")})
    client.watch(str(folder), GOAL, max_pages=2)
    assert [(change.kind, "60" in change.after) for change in client.changes()] == [("edited", True)]


def test_others_get_what_was_indexed_and_open_no_file(client, make_client, folder):
    private = write(folder.parent, {"private.md": "# Private\n\nThe vault opens at noon."}) / "private.md"
    unindexed = client.fetch(str(private), "When does the vault open?").passages[0]
    client.index(str(folder), name="docs")
    write(folder, {"guide.md": GUIDE.replace("30", "60")})
    other = client.untrusted()
    cited = answer(other.query(GOAL))
    assert "noon" not in other.query("When does the vault open?").text()
    assert "30 seconds" in other.fetch(around=cited.id).text()
    assert [check.status for check in other.verify([cited.id, unindexed.id])] == ["unknown", "unknown"]
    refused = [
        code_of(other.index, "docs"),
        code_of(other.index, f"git+file://{folder}"),
        code_of(other.fetch, str(private)),
        code_of(other.fetch, str(folder / "missing.md")),
        code_of(other.fetch, around=unindexed.id),
        code_of(other.crawl, str(folder), GOAL),
        code_of(other.watch, str(folder), GOAL),
    ]
    assert set(refused) == {"bad_url"}

    allowed = make_client(allow_folders=[folder]).untrusted()
    (folder / "link.md").symlink_to(private)
    assert "60 seconds" in allowed.markdown(str(folder / "guide.md"))
    assert code_of(allowed.fetch, str(folder / "link.md")) == "bad_url"
    assert code_of(allowed.fetch, f"{folder}/../private.md") == "bad_url"
    assert code_of(allowed.fetch, str(folder / "secrets.json")) == "unsupported_type"


def test_a_repository_is_read_at_a_ref_and_follows_its_branch(client, tmp_path, monkeypatch):
    monkeypatch.setitem(git_source._PERMALINKS, "", "blob/{commit}/{path}?plain=1")
    repository = tmp_path / "tool"
    write(repository, {"docs/guide.md": GUIDE, "README.md": "# Tool\n\nIt makes widgets."})
    (repository / "docs/index.md").symlink_to("../README.md")
    (repository / "docs/out.md").symlink_to(write(tmp_path, {"private.md": "Private"}) / "private.md")
    released = commit(repository, {}, tag="v1")
    old, new = (f"git+file://{repository}@{ref}#subdirectory=docs" for ref in ("v1", "main"))
    assert [result.stats.pages_fetched for result in client.index([old, new])] == [2, 2]

    commit(repository, {"docs/guide.md": GUIDE.replace("30", "60")})
    cited = {site: answer(client.query(GOAL, sites=[site])) for site in (old, new)}
    assert cited[old].permalink.endswith(f"/blob/{released}/docs/guide.md?plain=1#L{LINE}")
    assert [check.status for check in client.verify([cited[old].id, cited[new].id])] == [
        "unchanged",
        "edited",
    ]
    client.index(new)
    assert "60 seconds" in answer(client.query(GOAL, sites=[new])).text
    assert "30 seconds" in answer(client.query(GOAL, sites=[old])).text
    assert client.index(f"git+file://{repository}@{released}").stats.pages_fetched == 3
    bad = [f"{repository}@v9", f"{repository}@v1#subdirectory=manual", f"{repository}-missing"]
    failed = client.index([f"git+file://{each}" for each in bad])
    assert [result.error.code for result in failed] == ["no_such_ref", "no_such_file", "git_failed"]


def test_others_reach_a_repository_under_the_guard_and_without_credentials(
    make_client, make_site, tmp_path, monkeypatch
):
    forge, elsewhere = make_site(), make_site()
    commit(tmp_path / "tool", {"guide.md": GUIDE})
    serve_repository(forge, tmp_path / "tool")
    forge.pages["/moved/info/refs?service=git-upload-pack"] = redirect(elsewhere.url("/info/refs"))
    write(tmp_path, {"config": '[credential]\nhelper = "!echo username=a; echo password=b; true"\n'})
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "config"))
    page = f"git+{forge.url('/team/tool')}@main:/guide.md"

    assert code_of(make_client().untrusted().fetch, page, no_store=True) == "private_address"
    assert not forge.seen
    assert "30 seconds" in make_client().markdown(page, no_store=True)
    other = make_client(allow_private=[forge.host]).untrusted()
    assert code_of(other.fetch, page, no_store=True) == "git_failed"
    assert code_of(other.map, f"git+{forge.url('/moved')}", no_store=True) == "git_failed"
    assert not elsewhere.seen
    listed = make_client(allow_repositories=[forge.url("/team")]).untrusted()
    assert "30 seconds" in listed.markdown(page, no_store=True)


def test_a_cancel_stops_git(client, site):
    site.fallback = Reply(delay_s=30)
    started = client.index(f"git+{site.url('/tool')}", wait=0)
    until(lambda: site.seen)
    assert client.cancel(started.id).status == "cancelled"
