"""An OpenAPI 3 or Swagger 2 description as Markdown, with a section for each operation."""

import re
from collections.abc import Iterator
from itertools import chain, islice

from crawler.readers.data.nodes import Mapping, Node, Text, list_of, mapping_of, text_of
from crawler.readers.data.schemas import Schemas, line_of
from crawler.readers.lines import Line, fenced, with_fences
from crawler.readers.text import one_line

_METHODS = ("get", "put", "post", "delete", "options", "head", "patch", "trace", "query")
_API_FACTS = ("version", "termsOfService", "license", "contact", "host", "basePath", "schemes")
_OPERATION_FACTS = ("operationId", "tags", "deprecated", "servers", "consumes", "produces", "externalDocs")
_GAP = Line("", 0)
_HEADING = re.compile(r"#{1,6}(?= )")
_UNDERLINE = re.compile(r"\s*+(?:=++|-++)\s*+")


def is_openapi(root: Mapping) -> bool:
    version = text_of(root.get("openapi") or root.get("swagger"))
    return version[:1] in ("2", "3") and not root.keys().isdisjoint(("paths", "webhooks", "components"))


class OpenApi:
    def __init__(self, root: Mapping, source_chars: int, url: str) -> None:
        self._root = root
        self._components = mapping_of(root.get("components"))
        self._schemas = Schemas(root, source_chars, url)

    def lines(self) -> Iterator[Line]:
        """A part that must follow a blank line starts with a line end."""
        is_blank = True
        for line in chain(self._introduction(), self._operations(), self._definitions()):
            self._schemas.spend(len(line.text) + 1)
            if line == _GAP and is_blank:
                continue
            if line.text.startswith("\n") and is_blank:
                line = Line(line.text[1:], line.number)
            is_blank = not line.text or line.text.endswith("\n")
            yield line

    def warnings(self) -> tuple[str, ...]:
        names = ", ".join(islice(self._schemas.unresolved, 5))
        return (f"References to other files, or to nothing, were not followed ({names}).",) if names else ()

    def _introduction(self) -> Iterator[Line]:
        info = mapping_of(self._root.get("info"))
        title = text_of(info.get("title"))
        yield Line(f"# {one_line(title) or 'API'}\n", title.line or 1)
        yield from self._facts(self._root | info, (*_API_FACTS, "servers", "security", "externalDocs"))
        yield from _prose(info.get("summary"), 1)
        yield from _prose(info.get("description"), 1)
        for tag in map(mapping_of, list_of(self._root.get("tags"))):
            if (name := text_of(tag.get("name"))) and tag.get("description"):
                yield Line(f"\n## {one_line(name)}\n", name.line)
                yield from _prose(tag["description"], 2)
        schemes = mapping_of(self._components.get("securitySchemes") or self._root.get("securityDefinitions"))
        for name, scheme in schemes.items():
            yield Line(f"\n## Authentication: {one_line(name)}\n", name.line)
            details = self._schemas.resolve(scheme)
            yield from self._facts(details, tuple(key for key in details if key != "description"))
            yield from _prose(details.get("description"), 2)

    def _facts(self, node: Mapping, keys: tuple[str, ...]) -> Iterator[Line]:
        for key, value in node.items():
            if key in keys:
                yield Line(f"- {one_line(key)}: {self._schemas.value(value)}", key.line)

    def _operations(self) -> Iterator[Line]:
        for group, prefix in (("paths", ""), ("webhooks", "Webhook "), ("x-webhooks", "Webhook ")):
            for path, item in mapping_of(self._root.get(group)).items():
                yield from self._path(prefix, path, self._schemas.resolve(item))

    def _path(self, prefix: str, path: str, item: Mapping) -> Iterator[Line]:
        for method, operation in item.items():
            if method in _METHODS:
                yield from self._operation(
                    f"{prefix}{method.upper()} {path}", method, mapping_of(operation), item
                )

    def _operation(self, name: str, method: Text, operation: Mapping, item: Mapping) -> Iterator[Line]:
        self._schemas.spend(len(operation))
        self._schemas.start_section(expands=True)
        summary = text_of(operation.get("summary") or item.get("summary"))
        yield Line(f"\n## {one_line(f'{name}: {summary}' if summary else name)}\n", method.line)
        yield from self._facts(operation, (*_OPERATION_FACTS, "security"))
        yield from _prose(operation.get("description") or item.get("description"), 2)

        # An operation's own parameter replaces its path's of the same name and place.
        stated = map(
            self._schemas.resolve, list_of(item.get("parameters")) + list_of(operation.get("parameters"))
        )
        parameters = {(text_of(p.get("name") or p.get("$ref")), text_of(p.get("in"))): p for p in stated}
        if parameters:
            yield Line("\nParameters:\n", next(iter(parameters))[0].line or method.line)
        for (label, place), parameter in parameters.items():
            yield from self._parameter(f"`{one_line(label)}`", parameter, label.line or method.line, 0, place)
        if body := self._schemas.resolve(operation.get("requestBody")):
            yield Line("\nRequest body:\n", line := line_of(body, method.line))
            yield from self._message("required" if body.get("required") == "true" else "optional", body, line)
        if responses := mapping_of(operation.get("responses")):
            yield Line("\nResponses:\n", line_of(responses, method.line))
        for status, response in responses.items():
            yield from self._message(one_line(status), self._schemas.resolve(response), status.line)
        for sample in map(
            mapping_of, list_of(operation.get("x-codeSamples") or operation.get("x-code-samples"))
        ):
            if source := text_of(sample.get("source")):
                yield _GAP
                yield from fenced(source.lines(), re.sub(r"\W", "", text_of(sample.get("lang")).lower()))
        for callback in map(self._schemas.resolve, mapping_of(operation.get("callbacks")).values()):
            for address, target in callback.items():
                yield from self._path("Callback ", address, mapping_of(target))

    def _parameter(self, label: str, parameter: Mapping, line: int, depth: int, place: str) -> Iterator[Line]:
        """Swagger 2 puts the type beside the name, and OpenAPI 3 in a schema or under a media type."""
        media = mapping_of(next(iter(mapping_of(parameter.get("content")).values()), None))
        schema = mapping_of(parameter.get("schema") or media.get("schema"))
        own = {key: value for key, value in parameter.items() if key not in ("$ref", "required")}
        facts = (place and f"in {one_line(place)}", "required" * (parameter.get("required") == "true"))
        yield from self._schemas.item(label, schema | own, line, depth, *facts)

    def _message(self, label: str, message: Mapping, line: int) -> Iterator[Line]:
        """A request's body or a response."""
        about = one_line(text_of(message.get("description") or message.get("$ref")))
        yield Line(f"- {label}: {about}" if about else f"- {label}", line)
        for name, header in mapping_of(message.get("headers")).items():
            yield from self._parameter(
                f"`{one_line(name)}`", self._schemas.resolve(header), name.line, 1, "header"
            )
        if "schema" in message:
            yield from self._schemas.item("", message["schema"], line_of(message["schema"], line), 1)
        for kind, node in mapping_of(message.get("content")).items():
            media = mapping_of(node)
            yield from self._schemas.item(one_line(kind), media.get("schema"), kind.line, 1)
            examples = [
                self._schemas.resolve(e).get("value") for e in mapping_of(media.get("examples")).values()
            ]
            for example in filter(None, [media.get("example"), *examples]):
                yield Line(f"    - example: {self._schemas.value(example)}", line_of(example, kind.line))

    def _definitions(self) -> Iterator[Line]:
        """Every named schema once, for the operations that only name it."""
        for name, schema in mapping_of(
            self._components.get("schemas") or self._root.get("definitions")
        ).items():
            self._schemas.start_section(expands=False)
            yield Line(f"\n## Schema {one_line(name)}\n", name.line)
            yield from self._schemas.item(f"`{one_line(name)}`", schema, name.line)


def _prose(node: "Node | None", level: int) -> Iterator[Line]:
    """A description, which is Markdown. Its headings are moved below that of its section."""
    if not (text := text_of(node)).strip():
        return
    yield _GAP
    for (line, number), is_code in with_fences(text.lines()):
        if not is_code and (marks := _HEADING.match(line)):
            line = "#" * min(6, level + len(marks[0])) + line[marks.end() :]
        yield Line(line if is_code or not _UNDERLINE.fullmatch(line) else "", number)
