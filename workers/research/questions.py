"""A topic's questions, where no model splits it."""

import re
from collections.abc import Iterable

from ranking.text.goals import goal_parts
from workers.models.requests import MAX_QUESTIONS, goal_key

_BETWEEN = re.compile(r"(?<=\w\?)\s+(?=[A-Z])|(?<=？)|[;；]\s*")
_SUBJECT_AND_LIST = re.compile(r"([^:：?？]+)(?::\s|：)([^:：?？]+[,，、][^:：?？]+)")
_BETWEEN_ITEMS = re.compile(r",\s+(?:and\s+)?|\s+and\s+|[，、]")


def split(topic: str) -> list[str]:
    """Several questions come apart, and "Backups: retention, encryption" asks about each of the two."""
    if listed := _SUBJECT_AND_LIST.fullmatch(topic):
        items = (item.strip(" .。") for item in _BETWEEN_ITEMS.split(listed[2]))
        parts = [f"{listed[1]}: {item}" for item in items if item]
    else:
        parts = [part for piece in _BETWEEN.split(topic) if piece.strip() for part in goal_parts(piece)]
    parts = distinct(parts) or [topic]
    # The last takes the rest, so that nothing that was asked is lost.
    return distinct([*parts[: MAX_QUESTIONS - 1], " ".join(parts[MAX_QUESTIONS - 1 :])[: len(topic)]])


def distinct(questions: Iterable[str]) -> list[str]:
    kept: dict[str | None, str] = {}
    for question in filter(None, questions):
        kept.setdefault(goal_key(question), question)
    return list(kept.values())
