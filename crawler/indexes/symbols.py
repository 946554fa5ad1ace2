"""Whether a site's own index of functions, classes and the like has a name."""

import re
from dataclasses import dataclass
from difflib import get_close_matches

from crawler.indexes.model import Index

MAX_SIMILAR = 3

_QUALIFIER = re.compile(r"::|#")


@dataclass(frozen=True, slots=True)
class Missing:
    similar: list[str]  # names that the index has, the nearest first
    has_known_owner: bool  # the index lists other members of its module or class


def missing_symbol(index: Index, name: str) -> Missing | None:
    """None if the index has the name, or cannot tell."""
    wanted = _QUALIFIER.sub(".", name)
    owner, _, member = wanted.casefold().rpartition(".")
    symbols = {f".{_QUALIFIER.sub('.', each).casefold()}": each for each in (index.symbols or list)()}
    if not symbols or any(key.endswith(f".{wanted.casefold()}") for key in symbols):
        return None
    # Options, parameters and settings are often documented without an entry.
    if not owner and (not member[0].isidentifier() or (index.words and index.words.find(wanted))):
        return None
    siblings = {
        key.rpartition(".")[2]: symbol
        for key, symbol in symbols.items()
        if not owner or key.rpartition(".")[0].endswith(f".{owner}")
    }
    namesakes = sorted((symbol for key, symbol in symbols.items() if key.endswith(f".{member}")), key=len)
    if owner and not siblings and namesakes:
        return None  # its first part may be a variable, as in "connection.execute"
    near = [siblings[each] for each in get_close_matches(member, siblings, MAX_SIMILAR, cutoff=0.7)]
    return Missing([*near, *namesakes][:MAX_SIMILAR], bool(owner and siblings))
