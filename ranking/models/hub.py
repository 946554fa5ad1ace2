"""Finds a model's files: in a folder, in the hub's cache, or on the hub."""

import json
from pathlib import Path
from typing import Any

from ranking.errors import RankingError

# In order of preference. Our graph, built from the weights, is faster than an exported one.
WEIGHT_FILES = ("model.safetensors", "onnx/model_quantized.onnx", "onnx/model.onnx", "model.onnx")
SETTING_FILES = (
    "config.json",
    "sentencepiece.bpe.model",
    "tokenizer.json",
    "1_Pooling/config.json",
    "config_sentence_transformers.json",
)


def find_weights(name: str, *, show_progress: bool) -> tuple[Path, Path]:
    """A model's folder and its weight file. The network is used only if they are not on disk."""
    return _find(name, WEIGHT_FILES, SETTING_FILES, show_progress)


def find_tokenizer(name: str, *, show_progress: bool) -> Path:
    if Path(name).expanduser().is_file():
        return Path(name).expanduser()
    return _find(name, ("tokenizer.json",), (), show_progress)[1]


def read_settings(path: Path) -> dict[str, Any]:
    """One of a model's JSON files; empty if it has none."""
    return dict(json.loads(path.read_bytes())) if path.is_file() else {}


def _find(name: str, choices: tuple[str, ...], extras: tuple[str, ...], progress: bool) -> tuple[Path, Path]:
    folder = Path(name).expanduser()
    if not folder.is_dir():
        folder = _from_hub(name, choices, extras, progress)
    for choice in choices:
        if (folder / choice).is_file():
            return folder, folder / choice
    raise RankingError(
        "model_unusable", f"The model {name} has no {' or '.join(choices)}. Name another one in the settings."
    )


def _from_hub(name: str, choices: tuple[str, ...], extras: tuple[str, ...], progress: bool) -> Path:
    from huggingface_hub import list_repo_files, snapshot_download, try_to_load_from_cache
    from huggingface_hub.utils.tqdm import disable_progress_bars

    try:
        for choice in choices:
            if isinstance(cached := try_to_load_from_cache(name, choice), str):
                folder = Path(cached.removesuffix(str(Path(choice))))
                if (folder / "tokenizer.json").is_file():
                    return folder
        if not progress:
            disable_progress_bars()
        published = list_repo_files(name)
        # The weights come last, so that finding them in the cache means that the rest is there.
        if extras:
            snapshot_download(name, allow_patterns=list(extras))
        weights = [choice for choice in choices if choice in published][:1]
        return Path(snapshot_download(name, allow_patterns=[*weights, "tokenizer.json"]))
    except Exception as error:  # the hub's client raises its own, its HTTP library's and the system's errors
        reason = str(error).strip().partition("\n")[0] or type(error).__name__
        raise RankingError(
            "model_unavailable",
            f"The model {name} is not a folder and could not be downloaded ({reason}). "
            "Check its name and the network, set HF_ENDPOINT to a mirror, or name a folder in the settings.",
        ) from error
