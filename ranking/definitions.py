"""Finds the definition of a symbol, option or setting that a goal names."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ranking.passages import Candidate
from ranking.sentence_trimmer import split
from ranking.text.terms import content_terms, terms

MAX_NAMES = 4
MAX_MODIFIERS = 3  # words beside the name in a declaration, such as "abstract class"

_NAME = re.compile(r"(?<![\w-])(?:--?|\\)?[A-Za-z_$][\w$]*(?:(?:[.-]|::|#)[A-Za-z_$][\w$]*)*", re.ASCII)
_CODE_LIKE = re.compile(r"^[-\\]|_|\w(?:\.|::|#)\w\w|[a-z][A-Z]")
_QUALIFIER = re.compile(r"\.|::|#")
_ARGUMENTS = re.compile(r"\([^()]*(?:\)|$)|<[^<>]*>|\[=[^\]]*\]|\s*=[^,;]*|(?<=\w): .*|^(?:[\dA-Z]+\.)+\s")
_MARKS = re.compile(r"[`*…]|\^?\[\^?\d+\]|<sup>.*")  # code, emphasis and footnotes
_KINDS = r"(?:Class|Interface|Enum|Struct|Trait|Function|Method|Module|Macro|Type|Variable|Option|Property)"
_MODIFIER = re.compile(rf"(?!(?:the|an?|of|for|in|to|with|and|or|vs)$)[a-z]+|[A-Z_]+|{_KINDS}")
# The first cell of a table row, or the start of a list item, where it is only a name.
_ROW = re.compile(r"\| *([^|]+?) *\||[-*] +[*`]+([^*`]+)[*`]+ *(?:[-:(–—]|$)", re.MULTILINE)
# Words that a goal may have beside a name and still ask only for its definition.
_LOOKUP_TERMS = frozenset(
    terms(
        "definition define documentation docs reference signature syntax usage use mean work explain "
        "describe show function method class attribute constant variable environment option flag setting "
        "parameter argument command config configuration default value return raise api"
    )
)


@dataclass(frozen=True, slots=True)
class Definition:
    name: str
    passage: Candidate  # in its section, or the row or item itself
    is_row: bool  # of a table or a list, with no heading of its own
    is_whole_goal: bool  # the goal asks for nothing but this definition


def symbols_in(goal: str) -> list[str]:
    """The words of a goal that are written as code: `name`, name(), a.b, a_b, aB or --name."""
    found = (
        match[0]
        for match in _NAME.finditer(goal)
        if _CODE_LIKE.search(match[0])
        or goal[match.end() : match.end() + 1] == "("
        or goal[match.start() - 1 : match.start()] == goal[match.end() : match.end() + 1] == "`"
    )
    return list(dict.fromkeys(found))[:MAX_NAMES]


def name_parts(name: str) -> list[str]:
    return _QUALIFIER.split(name)


def is_lookup(goal: str, names: Sequence[str], context: str = "") -> bool:
    """Whether a goal has nothing but names, words that ask for a definition, and words of `context`."""
    return bool(names) and set(content_terms(goal)) <= _LOOKUP_TERMS.union(terms(" ".join([*names, context])))


def is_only_names(goal: str, names: Sequence[str]) -> bool:
    return set(content_terms(goal)) <= set(terms(" ".join(names)))


def find_definitions(goal: str, best_first: Sequence[Candidate]) -> list[Definition]:
    """For each name in the goal, the best definition with its overloads."""
    names = symbols_in(goal) or _bare_word(goal)
    found: list[Definition] = []
    for name in names:
        matches = sorted(_matches(name, best_first), key=lambda match: match[0])
        for place, (fit, passage, is_row) in enumerate(matches):
            best_fit, best, _ = matches[0]
            is_overload = (fit, passage.url, passage.heading_path[:-1]) == (
                best_fit,
                best.url,
                best.heading_path[:-1],
            )
            if not place or (is_overload and not is_row and _has_same_name(passage, best, name)):
                found.append(Definition(name, passage, is_row, is_lookup(goal, names, _context(passage))))
    return found


def _bare_word(goal: str) -> list[str]:
    """A name such as zip or VACUUM is known as one only where it is all that the goal has."""
    words = [word for word in _NAME.findall(goal) if not _LOOKUP_TERMS.issuperset(content_terms(word))]
    return words if len(words) == 1 and goal.isascii() else []


def _matches(name: str, candidates: Sequence[Candidate]) -> Iterator[tuple[int, Candidate, bool]]:
    """Each definition with how loosely it fits: 0 is the very name, as a heading."""
    last, is_code = name_parts(name)[-1].lstrip("-").removeprefix("no-").casefold(), bool(symbols_in(name))
    seen = set()
    for candidate in candidates:
        heading = "".join(candidate.heading_path[-1:])
        if (
            last in heading.casefold()
            and (section := (candidate.url, candidate.heading_path, candidate.anchor)) not in seen
        ):
            seen.add(section)
            # An ordinary word in a heading is a topic, unless the heading shows it to be code.
            is_declared = is_code or name.isupper() or "(" in heading or "." in candidate.anchor
            if is_declared and (fit := _fit(name, heading, candidate)) is not None:
                yield fit, candidate, False
        if is_code and last in candidate.text.casefold():
            for unit in split(candidate):
                row = _ROW.match(unit.text.splitlines()[-1] if "| --- |" in unit.text.rstrip() else unit.text)
                if row and (fit := _fit(name, row[1] or row[2], candidate)) is not None:
                    yield fit + 4, unit, True


def _fit(name: str, heading: str, candidate: Candidate) -> int | None:
    fits = []
    for declared in _declared_names(heading):
        wanted, given = name_parts(name), name_parts(declared)
        is_other_case = wanted[-1] != given[-1]
        if is_other_case and not _CODE_LIKE.search(name.lstrip("-\\")):
            continue  # -f is not -F
        wanted, given = [part.casefold() for part in wanted], [part.casefold() for part in given]
        shared = min(len(wanted), len(given))
        context = re.findall(r"[\w$]+", _context(candidate).casefold())
        if wanted[-shared:] == given[-shared:] and set(wanted[:-shared]) <= set(context):
            # A member of a class or module is not the function of the same bare name.
            is_member = len(given) > len(wanted) or candidate.anchor.endswith(f".{name}")
            fits.append(2 * is_other_case + is_member)
    return min(fits, default=None)


def _declared_names(heading: str) -> Iterator[str]:
    """ "-f, --[no-]force=<when>" declares -f, --force and --no-force; "Using --force" declares nothing."""
    plain = _MARKS.sub("", heading)
    before_arguments = re.split(r"[(<]", plain)[0]
    for part in [before_arguments, *re.split(r"[,;/|]| [—–-] ", _ARGUMENTS.sub(" ", plain))]:
        for form in {part.replace("[no-]", ""), part.replace("[no-]", "no-")}:
            words = [word.strip("[]?:@") for word in form.split()]
            for place, word in enumerate(words if len(words) <= MAX_MODIFIERS + 1 else ()):
                if all(map(_MODIFIER.fullmatch, filter(None, words[:place] + words[place + 1 :]))):
                    yield word


def _has_same_name(passage: Candidate, best: Candidate, name: str) -> bool:
    """Methods of one name in two classes are not overloads."""
    return (
        passage.heading_path[-1].partition(name)[0].split()[-1:]
        == best.heading_path[-1].partition(name)[0].split()[-1:]
    )


def _context(candidate: Candidate) -> str:
    return " ".join(
        [candidate.title, *candidate.heading_path, candidate.anchor, candidate.url.replace("/", " ")]
    )
