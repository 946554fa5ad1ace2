"""The models' scores for one goal, in a form that outlives the process."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from ranking.passages import content_hash


class ScoreCache:
    """Scores by model, query and passage digest."""

    def __init__(self, saved: Mapping[str, float]) -> None:
        self._topics: defaultdict[str, dict[bytes, float]] = defaultdict(dict)
        for key, value in saved.items():
            topic, _, digest = key.partition(":")
            self._topics[topic][bytes.fromhex(digest)] = value

    def get(self, model: str, query: str) -> Mapping[bytes, float]:
        return self._topics[_topic(model, query)]

    def put(self, model: str, query: str, digests: Iterable[bytes], values: Iterable[float]) -> None:
        rounded = (round(value, 5) for value in values)
        self._topics[_topic(model, query)].update(zip(digests, rounded, strict=True))

    def saved(self) -> dict[str, float]:
        return {
            f"{topic}:{digest.hex()}": value
            for topic, values in self._topics.items()
            for digest, value in values.items()
        }


def _topic(model: str, query: str) -> str:
    return content_hash(f"{model}\0{query}").hex()[:8]
