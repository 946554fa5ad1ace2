"""Runs a transformer in onnxruntime."""

import hashlib
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from pathlib import Path

import numpy as np
from filelock import FileLock

from ranking.models.static import Vectors
from ranking.models.tokens import load_vocabulary

GRAPH_VERSION = 1  # raise it when ranking.graph changes what it writes


class Encoder:
    """Texts run one to a thread, unpadded: no work is wasted, and no core waits for another."""

    def __init__(self, folder: Path, weights: Path, models_dir: Path, threads: Executor) -> None:
        import onnxruntime  # 0.2 s that counting tokens need not pay

        graph = weights if weights.suffix == ".onnx" else _built_graph(folder, weights, models_dir)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.enable_mem_pattern = False  # it would plan anew for each length of text
        options.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(
            graph,
            options,
            providers=["CPUExecutionProvider"],
            disabled_optimizers=["SkipLayerNormFusion"],  # fused, it takes 4.1 ms a passage; apart, 1 ms
        )
        self._input_names = [node.name for node in self._session.get_inputs()]
        self._vocabulary = load_vocabulary(folder)
        self._threads = threads
        self.classifies: bool = self._session.get_outputs()[0].name == "logits"

    def run(self, texts: Sequence[str | tuple[str, str]], max_tokens: int) -> Iterator[Vectors]:
        """For each text or pair, cut to `max_tokens`: its logits, or a row for each of its tokens."""
        return self._threads.map(lambda text: self._run_one(text, max_tokens), texts)

    def _run_one(self, text: str | tuple[str, str], max_tokens: int) -> Vectors:
        ids, types = self._vocabulary.framed(text, max_tokens)
        inputs = {
            "input_ids": ids,
            "token_type_ids": types,
            "attention_mask": [1] * len(ids),
            "position_ids": range(len(ids)),
        }
        feed = {name: np.array([inputs[name]], np.int64) for name in self._input_names}
        output: Vectors = self._session.run(None, feed)[0][0]
        return output


def _built_graph(folder: Path, weights: Path, models_dir: Path) -> Path:
    """Builds the graph once, however many processes ask. Changed weights get a new one."""
    facts = weights.stat()
    identity = f"{GRAPH_VERSION} {weights.resolve()} {facts.st_size} {facts.st_mtime_ns}"
    home = models_dir / hashlib.sha256(identity.encode()).hexdigest()[:16]
    if not home.is_dir():
        models_dir.mkdir(parents=True, exist_ok=True)
        with FileLock(home.with_suffix(".lock")):
            if not home.is_dir():
                _build(folder, home)
    return home / "model.onnx"


def _build(folder: Path, home: Path) -> None:
    with tempfile.TemporaryDirectory(dir=home.parent) as scratch:
        draft = Path(scratch, "graph")
        draft.mkdir()
        # -P keeps a "ranking.py" in the working directory from standing in for ours.
        command = [sys.executable, "-P", "-m", "ranking.models.graph", str(folder), str(draft / "model.onnx")]
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
        if done.returncode:
            raise ValueError(done.stderr.strip().rpartition("\n")[2] or f"exit status {done.returncode}")
        draft.rename(home)
