"""JSON Schemas as nested lists, with local references resolved, within a budget."""

from collections.abc import Iterator
from urllib.parse import unquote

from crawler.errors import Skipped
from crawler.readers.data.nodes import NOTHING, Mapping, Node, Text, list_of, mapping_of, text_of
from crawler.readers.deadline import check_time
from crawler.readers.limits import MAX_EXPANSION
from crawler.readers.lines import Line
from crawler.readers.text import one_line, shorten

MAX_CHAIN = 20  # of references that lead only to another
MAX_REFERENCE_DEPTH = 4  # of the list item under which a reference is still expanded
MAX_SECTION_LINES = 150  # after which an operation only names the schemas that it refers to
MAX_VALUE_CHARS = 2_000  # of an enum or an example

_FACTS = (
    *("format", "default", "const", "enum", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"),
    *("multipleOf", "minLength", "maxLength", "pattern", "minItems", "maxItems", "minProperties"),
    *("maxProperties", "style", "explode", "collectionFormat", "example", "examples"),
)
_FLAGS = ("required", "deprecated", "nullable", "readOnly", "writeOnly", "uniqueItems")
_CHOICES = {"oneOf": "one of", "anyOf": "any of", "prefixItems": "in order"}
_PARTS = {"additionalProperties": "any other key", "not": "not", "if": "if", "then": "then", "else": "else"}


class Schemas:
    def __init__(self, root: Mapping, source_chars: int, url: str) -> None:
        self.unresolved: dict[str, None] = {}
        self._root, self._url = root, url
        self._budget = 1_000_000 + MAX_EXPANSION * source_chars
        self._spent = 0
        self._expanded: set[int] = set()  # in this section. Each is written once, which also cuts cycles
        self._lines_left = 0

    def start_section(self, *, expands: bool) -> None:
        """References stop being expanded at half of the budget, so that the rest of the file still fits."""
        self._expanded = set()
        self._lines_left = MAX_SECTION_LINES if expands and self._spent < self._budget / 2 else 0

    def spend(self, chars: int) -> None:
        check_time()
        self._spent += chars
        if self._spent > self._budget:
            message = (
                f"The file's aliases and references expand to more than {MAX_EXPANSION} times its size. "
                "Use a version with fewer of them."
            )
            raise Skipped("too_many_parts", message, self._url)

    def resolve(self, node: "Node | None") -> Mapping:
        """What a reference leads to, under the keys written beside it."""
        return self._follow(node)[0]

    def _follow(self, node: "Node | None") -> tuple[Mapping, Text, int]:
        """The schema, the reference that led to it, and its identity."""
        schema = target = mapping_of(node)
        reference = first = text_of(schema.get("$ref"))
        for _ in range(MAX_CHAIN):
            self.spend(10 + len(schema) + len(reference))
            if not reference:
                break
            target = self._target(reference)
            schema, reference = target | schema, text_of(target.get("$ref"))
        return schema, first, id(target)

    def _target(self, reference: str) -> Mapping:
        node: Node | None = self._root if reference.startswith("#/") else None
        for step in unquote(reference).split("/")[1:]:
            if isinstance(node, list):
                node = (
                    node[int(step)] if step.isdecimal() and len(step) < 9 and int(step) < len(node) else None
                )
            else:
                node = mapping_of(node).get(step.replace("~1", "/").replace("~0", "~"))
        if node is None:
            self.unresolved[shorten(one_line(reference), 100)] = None
        return mapping_of(node)

    def item(self, label: str, node: "Node | None", line: int, depth: int = 0, *facts: str) -> Iterator[Line]:
        """A list item for a parameter, a property or a body, and those for its parts."""
        schema, kinds, is_open = self._flatten(node, depth)
        notes = [" of ".join(kinds), *facts, *(flag for flag in _FLAGS if schema.get(flag) == "true")]
        notes += [f"{key}: {self.value(schema[key])}" for key in _FACTS if key in schema]
        text = ", ".join(filter(None, dict.fromkeys(notes)))
        text = f"{label} ({text})" if label and text else label or text
        if about := one_line(text_of(schema.get("description") or schema.get("title"))):
            text = f"{text}: {about}" if text else about
        self._lines_left -= 1
        yield Line(f"{'  ' * min(depth, 8)}- {text or 'any value'}", line)
        if is_open:
            yield from self._parts(schema, line, depth + 1)

    def _flatten(self, node: "Node | None", depth: int) -> tuple[Mapping, list[str], bool]:
        """An array is described with its items, as "array of Job". Also: whether to write the parts."""
        merged: Mapping = {}
        kinds, is_open = [], True
        for _ in range(MAX_CHAIN):
            schema, reference, identity = self._follow(node)
            name = shorten(one_line(reference.rpartition("/")[2] if reference[:1] == "#" else reference), 100)
            kind = self.value(schema["type"]) if "type" in schema else ""
            kinds += [f"{name} {kind}" if name and kind not in ("", "object") else name or kind]
            merged = schema | merged
            is_open = is_open and (not reference or self._may_expand(identity, depth))
            if not (node := mapping_of(schema.get("items"))):
                break
        return merged, list(filter(None, kinds)), is_open

    def _may_expand(self, identity: int, depth: int) -> bool:
        if identity in self._expanded or depth > MAX_REFERENCE_DEPTH or self._lines_left <= 0:
            return False
        self._expanded.add(identity)
        return True

    def _parts(self, schema: Mapping, line: int, depth: int) -> Iterator[Line]:
        required = set(map(text_of, list_of(schema.get("required"))))
        self.spend(len(list_of(schema.get("required"))))
        for group in ("properties", "patternProperties"):
            for name, part in mapping_of(schema.get(group)).items():
                yield from self.item(
                    f"`{one_line(name)}`", part, name.line, depth, "required" * (name in required)
                )
        for part in list_of(schema.get("allOf")):
            yield from self._member(part, line_of(part, line), depth)
        for key, label in _CHOICES.items():
            for part in list_of(schema.get(key)):
                yield from self.item(label, part, line_of(part, line), depth)
        for key, label in _PARTS.items():
            if part := mapping_of(schema.get(key)):
                yield from self.item(label, part, line_of(part, line), depth)

    def _member(self, node: Node, line: int, depth: int) -> Iterator[Line]:
        """The properties of a member of `allOf` are those of the whole, so they are listed at its level."""
        schema, _, identity = self._follow(node)
        is_object = "properties" in schema or "allOf" in schema
        if is_object and ("$ref" not in schema or self._may_expand(identity, depth)):
            yield from self._parts(schema, line, depth)
        else:
            yield from self.item("all of", node, line, depth)

    def value(self, node: Node) -> str:
        """A value on one line, cut short if it is long."""
        text = ""
        for piece in _pieces(node):
            if len(text := text + piece) > MAX_VALUE_CHARS:
                break
        self.spend(len(text))
        return shorten(one_line(text), MAX_VALUE_CHARS)


def line_of(node: "Node | None", default: int) -> int:
    return text_of(next(iter(mapping_of(node)), NOTHING)).line or default


def _pieces(node: Node) -> Iterator[str]:
    if isinstance(node, str):
        yield node or '""'
        return
    yield "[" if isinstance(node, list) else "{"
    for index, member in enumerate(node):
        yield ", " * bool(index) + ("" if isinstance(node, list) else f"{member}: ")
        yield from _pieces(member if isinstance(node, list) else node[member])
    yield "]" if isinstance(node, list) else "}"
