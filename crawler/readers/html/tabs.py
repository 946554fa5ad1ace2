"""Pairs each tab's label with its panel, so that "Windows" stands over the steps for Windows."""

from itertools import islice

from crawler.readers.html.tree import Element

MAX_TABS = 50
MAX_WRAPPERS = 3  # around a bar, before the level at which its panels follow it


def labelled_panels(bar: Element) -> dict[Element, Element]:
    """Each panel's label. Empty if their counts differ, as they do where panels load on a click."""
    labels = [inner for inner in islice(bar.iter(), 20 * MAX_TABS) if inner.get("role") == "tab"]
    if labels:
        panels = _aria_panels(bar)
    else:  # MkDocs and VitePress: radio buttons, and then one element that holds the panels
        labels, holder = bar.findall("label"), bar.getnext()
        if not labels and holder is not None and "tab-content" in holder.get("class", ""):  # Bootstrap
            labels = bar.findall("li")
        panels = [] if holder is None else list(holder)
    return dict(zip(panels, labels, strict=True)) if len(panels) == len(labels) else {}


def _aria_panels(bar: Element) -> list[Element]:
    for outer in (bar, *islice(bar.iterancestors(), MAX_WRAPPERS)):
        panels = []
        for sibling in islice(outer.itersiblings(), MAX_TABS):
            nearby = [sibling] if sibling.get("role") == "tabpanel" else islice(sibling, MAX_TABS)
            panels += [element for element in nearby if element.get("role") == "tabpanel"]
        if panels:
            return panels
    return []
