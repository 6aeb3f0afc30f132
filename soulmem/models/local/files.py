"""Finds a local model's files on disk, and downloads them from Hugging Face the first time."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import huggingface_hub as hub
from huggingface_hub import errors
from huggingface_hub.utils.tqdm import tqdm

from soulmem.core.errors import ProviderError, UsageError

_NEEDED = ["*.safetensors", "*.json", "*.jinja", "tokenizer.model"]
_SHARD = re.compile(r"-\d{5}(-of-\d{5}\.gguf)$")
_TINY_BYTES = 1_000_000_000
_HOW_TO_NAME = 'Name a Hugging Face id like "HuggingFaceTB/SmolLM3-3B", a folder or a GGUF file.'


def locate(source: str, progress: Callable[[int, int], None]) -> Path:
    """Return the folder or GGUF file for a path or a hub id, downloading it if it is not cached.

    `progress` is called with the bytes downloaded so far and the total.
    """
    if Path(source).is_absolute():
        return _check_model(Path(source), source)
    repo, file = source, ""
    if source.endswith(".gguf") and source.count("/") >= 2:
        owner, name, file = source.split("/", 2)
        repo = f"{owner}/{name}"
    patterns = [_SHARD.sub(r"-*\1", file)] if file else _NEEDED
    ignored = [] if file else ["*/*", "consolidated*"]  # The same weights in other formats.

    def fetch(**how: Any) -> Path:
        folder = hub.snapshot_download(
            repo, allow_patterns=patterns, ignore_patterns=ignored, **how
        )
        return _check_model(Path(str(folder), file), source)

    with suppress(OSError, ValueError):
        return fetch(local_files_only=True)
    try:
        return fetch(tqdm_class=_progress_class(progress))
    except errors.GatedRepoError as error:
        raise UsageError(
            f"{repo} is gated. Accept its terms on huggingface.co, then set HF_TOKEN."
        ) from error
    except (errors.RepositoryNotFoundError, errors.HFValidationError) as error:
        raise UsageError(
            f'"{source}" is neither a path here nor a model on Hugging Face. {_HOW_TO_NAME} '
            "A private model needs HF_TOKEN."
        ) from error
    except UsageError:
        raise
    except Exception as error:
        raise ProviderError(
            f"{source} could not be downloaded. Check the network and the disk, or name a folder "
            f"that holds the model. {error}"
        ) from error


def weights(path: Path) -> list[Path]:
    """Return the weight files of a folder, or all the shards of a GGUF file."""
    if path.is_dir():
        return sorted(path.glob("*.safetensors"))
    if _SHARD.search(path.name):
        return sorted(path.parent.glob(_SHARD.sub(r"-*\1", path.name)))
    return [path]


def is_tiny(path: Path) -> bool:
    """Return True if the model has under 1 GB of weights."""
    return sum(file.stat().st_size for file in weights(path)) < _TINY_BYTES


def _check_model(path: Path, source: str) -> Path:
    if not path.exists():
        raise UsageError(f"{source} does not exist. {_HOW_TO_NAME}")
    if path.is_file():
        if path.suffix.lower() != ".gguf":
            raise UsageError(f"{source} is not a GGUF file. Name the folder that holds the model.")
        return path
    if not weights(path) and len(ggufs := list(path.glob("*.gguf"))) == 1:
        return ggufs[0]
    needed = ["config.json", *_shards(path)] if weights(path) else ["safetensors weights"]
    if missing := [name for name in needed if not (path / name).exists()]:
        raise UsageError(
            f"{source} has no {missing[0]}. Name a chat model in the transformers format, "
            f'or one GGUF file, as in "{source}/FILE.gguf".'
        )
    return path


def _shards(folder: Path) -> set[str]:
    index = folder / "model.safetensors.index.json"
    return set(json.loads(index.read_bytes())["weight_map"].values()) if index.exists() else set()


def _progress_class(progress: Callable[[int, int], None]) -> type:
    class Reporter(tqdm):
        done = 0

        def __init__(self, *args: Any, **kwargs: Any) -> None:
            super().__init__(*args, **kwargs | {"disable": False})  # type: ignore[no-untyped-call]

        def display(self, *args: Any, **kwargs: Any) -> None:
            if self.unit == "B" and self.total:
                # The hub keeps two counts of bytes, received and written. Show the larger.
                Reporter.done = max(Reporter.done, int(self.n))
                progress(Reporter.done, max(Reporter.done, int(self.total)))

    return Reporter
