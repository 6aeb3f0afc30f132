"""`LocalEmbedder`: an ONNX model on this machine, through fastembed."""

import json
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import anyio.to_thread

from soulmem.core.errors import ProviderError, UsageError, missing_extra
from soulmem.core.frozen import new_id
from soulmem.models.e5 import with_prefix
from soulmem.models.transport.guard import check_allowed

MINILM = "Xenova/all-MiniLM-L6-v2"

_SAME_WEIGHTS = {"sentence-transformers/all-MiniLM-L6-v2": MINILM, "all-MiniLM-L6-v2": MINILM}
_WEIGHTS = ("onnx/model.onnx", "model.onnx")
_FILES = ["*.json", *_WEIGHTS, *(f"{name}_data" for name in _WEIGHTS)]


class LocalEmbedder:
    """An embedding model that runs on this machine. It needs the `embeddings` extra.

    `name` is a model that fastembed lists, or a Hugging Face id or a folder with ONNX weights.
    The model is downloaded and loaded on first use.
    """

    def __init__(self, name: str | os.PathLike[str] = MINILM) -> None:
        if not isinstance(name, str | os.PathLike) or not os.fspath(name).strip():
            raise UsageError(f"{name!r} does not name a model. Pass a Hugging Face id or a folder.")
        if not find_spec("fastembed"):
            raise missing_extra("LocalEmbedder", "embeddings")
        self.name = os.fspath(name)
        self._model: Any = None
        # Python waits for this thread at exit. Ending a thread inside onnxruntime would crash.
        self._thread = ThreadPoolExecutor(1, "soulmem-embedder")

    async def embed(self, texts: list[str]) -> list[list[float]]:
        """Return a vector for each text."""
        texts = [with_prefix(self.name, "passage: ", text) for text in texts]
        return await self._run(lambda model: model.passage_embed(texts))

    async def embed_query(self, text: str) -> list[float]:
        """Return the vector of a search query."""
        text = with_prefix(self.name, "query: ", text)
        return (await self._run(lambda model: model.query_embed(text)))[0]

    def __repr__(self) -> str:
        return f"LocalEmbedder({self.name!r})"

    async def _run(self, work: Callable[[Any], Any]) -> list[list[float]]:
        def run() -> list[list[float]]:
            self._model = self._model or _load(_SAME_WEIGHTS.get(self.name, self.name))
            return [vector.tolist() for vector in work(self._model)]

        check_allowed(self)
        future = self._thread.submit(run)
        try:
            return await anyio.to_thread.run_sync(future.result, abandon_on_cancel=True)
        finally:
            future.cancel()


def _load(name: str) -> Any:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType
    from huggingface_hub.constants import HF_HUB_CACHE

    listed = {model["model"].lower() for model in TextEmbedding.list_supported_models()}
    if name.lower() in listed - {MINILM.lower()}:
        # fastembed's default cache is a temporary folder, which the system may empty.
        return TextEmbedding(name, os.environ.get("FASTEMBED_CACHE_PATH") or HF_HUB_CACHE)
    folder = _folder(name)
    if not (weights := _weights(folder)):
        raise UsageError(f"{name} has no {' or '.join(_WEIGHTS)}. Name a model with ONNX weights.")
    config = folder / "1_Pooling" / "config.json"
    uses_cls = config.exists() and json.loads(config.read_bytes()).get("pooling_mode_cls_token")
    pooling = PoolingType.CLS if uses_cls else PoolingType.MEAN
    alias = f"soulmem/{new_id()}"  # fastembed's list is global, and refuses a name twice.
    TextEmbedding.add_custom_model(alias, pooling, True, ModelSource(hf=name), 0, weights)
    return TextEmbedding(alias, str(folder), specific_model_path=str(folder))


def _folder(name: str) -> Path:
    from huggingface_hub import snapshot_download

    if (path := Path(name).expanduser()).is_dir():
        return path
    if path.is_absolute() or name.startswith("."):
        raise UsageError(f"There is no folder {name}. Name a model's folder or Hugging Face id.")
    with suppress(OSError, ValueError):
        cached = Path(str(snapshot_download(name, allow_patterns=_FILES, local_files_only=True)))
        if _weights(cached) and (cached / "tokenizer.json").exists():
            return cached
    try:
        return Path(str(snapshot_download(name, allow_patterns=_FILES)))
    except Exception as error:
        raise ProviderError(
            f"{name} could not be downloaded. Check the id and the network, or name a folder that "
            f"holds the model. {error}"
        ) from error


def _weights(folder: Path) -> str | None:
    return next((name for name in _WEIGHTS if (folder / name).exists()), None)
