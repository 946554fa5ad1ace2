import json
import zipfile

import pytest
from unearth import Link

from crawler.errors import CrawlError
from crawler.frontier.scope import Patterns
from crawler.sources.addresses import parse
from crawler.sources.packages import archive
from crawler.sources.packages.locate import NOT_DOCUMENTATION, tag_of
from crawler.sources.packages.metadata import git_url, read_metadata
from crawler.sources.packages.pypi import _same_package
from goalcrawl._python_indexes import python_indexes
from tests.support.registries import tarball
from tests.support.sources import write

WIDGET = parse("pypi:widget@1.0")


def copied(folder, body):
    (folder / "archive").write_bytes(body)
    with zipfile.ZipFile(folder / "copy", "w") as copy:
        archive.copy_documentation(WIDGET, folder / "archive", copy, 1000)
        return {name: copy.read(name).decode() for name in copy.namelist() if name != ".metadata"}


def test_documents_are_copied_and_links_stay_inside(tmp_path):
    files = {
        "README.md": "Read me",
        "setup.py": "",
        "docs/index.md": ("../README.md",),
        "docs/out.md": ("../../../a.md",),
    }
    assert copied(tmp_path, tarball(files)) == {"README.md": "Read me", "docs/index.md": "Read me"}


def test_a_wheel_gives_its_description_as_the_readme(tmp_path):
    with zipfile.ZipFile(tmp_path / "wheel", "w") as wheel:
        wheel.writestr("widget-1.0.dist-info/WHEEL", "")
        wheel.writestr(
            "widget-1.0.dist-info/METADATA",
            "Name: widget\nDescription-Content-Type: text/markdown\n\n# Widget",
        )
    assert copied(tmp_path, (tmp_path / "wheel").read_bytes()) == {"README.md": "# Widget"}


@pytest.mark.parametrize(
    ("body", "code"),
    [
        (tarball({"/tmp/a.md": ""}, top=""), "bad_archive"),
        (tarball({"..\\..\\a.md": ""}), "bad_archive"),
        (tarball({"a.md": "a" * 900})[:-30], "bad_archive"),
        (b"<html>Sign in</html>", "bad_archive"),
        (tarball({"a.bin": "a" * 6000}), "too_large"),
    ],
    ids=["absolute", "backslashes", "cut", "html", "large"],
)
def test_bad_archives_are_refused(tmp_path, monkeypatch, body, code):
    monkeypatch.setattr(archive, "MAX_UNPACKED_BYTES", 5000)
    with pytest.raises(CrawlError) as refused:
        copied(tmp_path, body)
    assert refused.value.code == code


@pytest.mark.parametrize(
    ("fields", "readme", "docs"),
    [
        (
            "Project-URL: Homepage, https://w.test\nProject-URL: Docs: RTD, https://d.test/#top",
            "",
            "https://d.test/",
        ),
        ("Project-URL: Docker, https://hub.test/w\nHome-page: https://w.test", "", "https://w.test"),
        (
            "Home-page: https://w.test",
            "See https://docs.other.test/ and https://docs.w.test/",
            "https://docs.w.test/",
        ),
        (
            "Home-page: https://github.com/a/widget",
            "[Documentation](https://a.github.io/widget/)",
            "https://a.github.io/widget/",
        ),
        ("Project-URL: Documentation, https://github.com/a/widget#readme", "", ""),
        ("Project-URL: Documentation, file:///etc/", "", ""),
    ],
)
def test_the_docs_address_is_chosen_from_metadata_and_readme(fields, readme, docs):
    assert read_metadata(WIDGET, f"Name: widget\n{fields}\n".encode(), readme.encode()).docs_url == docs


def test_repositories_are_read_in_any_spelling_but_only_on_the_web():
    spellings = [
        "a/b",
        "github:a/b",
        "git@github.com:a/b.git",
        "git+ssh://git@github.com/a/b.git",
        "https://github.com/a/b/tree/main/c",
    ]
    assert set(map(git_url, spellings)) == {"https://github.com/a/b"}
    assert set(map(git_url, ["file:///srv/a", "ext::sh", "../a", "https://token@forge.test/a"])) == {""}
    manifest = json.dumps({"repository": {"url": "a/b"}, "homepage": 7}).encode()
    assert read_metadata(parse("npm:b"), manifest, b"").repository == "https://github.com/a/b"
    assert tag_of(parse("npm:@a/b@1.0.0"), ["v1.0.0", "@a/b@1.0.0", "c@1.0.0"]) == "@a/b@1.0.0"


def test_the_users_own_indexes_are_found(tmp_path, monkeypatch):
    files = {
        "pip.conf": "\ufeff[global]\r\nindex-url = https://a.test/\r\n"
        "extra_index_url =\r\n https://b.test/\r\n https://c.test/\r\n",
        "uv.toml": '[[index]]\nurl = "https://d.test/"\n'
        '[[index]]\nurl = "https://e.test/"\nexplicit = true\n',
    }
    write(tmp_path, files)
    monkeypatch.setattr(
        "os.environ", {"PIP_CONFIG_FILE": f"{tmp_path}/pip.conf", "UV_CONFIG_FILE": f"{tmp_path}/uv.toml"}
    )
    assert python_indexes().url == "https://a.test/"
    assert python_indexes().extra_urls == ("https://d.test/", "https://b.test/", "https://c.test/")
    monkeypatch.setenv("UV_DEFAULT_INDEX", "corp=https://f.test/")
    assert python_indexes().url == "https://f.test/"


def test_only_what_documents_the_release_is_kept():
    kept = "README.md docs/topics/testing/a.txt docs/ref/templates/a.txt docs/security.rst a/b/README.md"
    left_out = "LICENSE.txt tests/a.md src/a/tests/a.md app/templates/a.html"
    left_out += " docs/ja/a.md README.zh-CN.md a/versioned_docs/a.md"
    excluded = Patterns(NOT_DOCUMENTATION)
    assert [path for path in f"{kept} {left_out}".split() if not excluded.match(f"/{path}")] == kept.split()


def test_a_second_index_adds_its_files_only_if_it_has_the_same_package():
    def files(index, *names, digest):
        return [Link(f"https://{index}.test/{name}#sha256={digest}", index) for name in names]

    own = files("own", "w.whl", digest="1")
    mirrored, namesake = (files("public", "w.whl", "w.tar.gz", digest=digest) for digest in "12")
    assert (_same_package(own + mirrored), _same_package(own + namesake)) == (own + mirrored, own)
