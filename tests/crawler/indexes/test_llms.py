import pytest

from crawler.document import Link
from crawler.indexes.llms import read_llms_txt

URL = "https://example.org/docs/llms.txt"
TEXT = """# Kettle

> Boils water. ![logo](logo.png)

## Guides

- [Descaling](descale.md): with vinegar
* [boil([n])](<https://example.org/api/boil_(n).md> "Boil")
- [Broken](http://[)

## Optional

- [History](/history.md)
"""


@pytest.mark.parametrize("body", [TEXT.encode(), TEXT.replace("\n", "\r\n").encode("utf-8-sig")])
def test_links_carry_their_section_and_note(body):
    assert read_llms_txt(body, URL) == [
        Link("https://example.org/docs/descale.md", "Descaling", "Guides with vinegar"),
        Link("https://example.org/api/boil_(n).md", "boil([n])", "Guides"),
        Link("https://example.org/history.md", "History", "Optional", in_content=False),
    ]


def test_a_page_served_in_its_place_lists_nothing():
    assert read_llms_txt(b"\n<!DOCTYPE html><script>calls[0](event)</script>", URL) == []
