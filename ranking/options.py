"""Which models rank, and where they are kept."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, slots=True)
class RankingOptions:
    """A model is a Hugging Face hub id or a folder. The empty string turns it off."""

    models_dir: Path  # holds the quantised graphs; downloads stay in the hub's own cache
    embedder: str = "sentence-transformers/all-MiniLM-L6-v2"
    reranker: str = "cross-encoder/ms-marco-MiniLM-L6-v2"
    multilingual_embedder: str = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    multilingual_reranker: str = "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1"
    tokenizer: str | None = None  # counts the budget: a hub id, a folder or a tokenizer.json
    threads: int | None = None  # None: one for each core
    show_progress: bool = False  # download bars on stderr
