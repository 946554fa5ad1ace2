"""What the models have said for one goal, in a form that outlives the process."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from ranking.passages import content_hash


class ScoreCache:
    """Values by model, question and passage digest."""

    def __init__(self, saved: Mapping[str, float]) -> None:
        self._topics: defaultdict[str, dict[bytes, float]] = defaultdict(dict)
        for key, value in saved.items():
            topic, _, digest = key.partition(":")
            self._topics[topic][bytes.fromhex(digest)] = value

    def said(self, model: str, question: str) -> Mapping[bytes, float]:
        return self._topics[_topic(model, question)]

    def note(self, model: str, question: str, digests: Iterable[bytes], values: Iterable[float]) -> None:
        rounded = (round(value, 5) for value in values)
        self._topics[_topic(model, question)].update(zip(digests, rounded, strict=True))

    def saved(self) -> dict[str, float]:
        return {
            f"{topic}:{digest.hex()}": value
            for topic, values in self._topics.items()
            for digest, value in values.items()
        }


def _topic(model: str, question: str) -> str:
    return content_hash(f"{model}\0{question}").hex()[:8]
