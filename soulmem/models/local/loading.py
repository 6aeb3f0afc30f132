"""Loads a model into mistral.rs, at the precision that runs fastest for its size.

The engine multiplies quantized weights quickly only if their width is a multiple of 256, which is
true of most models but not of the smallest. Its fast code for 8-bit weights also needs a recent
CPU, while that for 6-bit weights does not.
"""

import hashlib
import json
import shutil
from collections.abc import Callable
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

import mistralrs
from filelock import FileLock
from huggingface_hub import cached_assets_path

from soulmem.models.local.files import is_tiny, weights
from soulmem.models.local.template import template_override

_mistralrs: Any = mistralrs  # Its type stubs do not match its classes.


def load_runner(path: Path, on_quantize: Callable[[], None]) -> Any:
    """Load a GGUF file or a folder of safetensors, and return the engine's `Runner`.

    `on_quantize` is called before a quantized copy is made, which can take minutes.
    """
    with template_override(path) as template:
        if path.is_file() or not (level := quantization_for(path)):
            return _runner(path, template)
        with suppress(OSError, ValueError):  # The cache may be read-only, or the disk full.
            return _runner(path, template, from_uqff=_quantized_copy(path, level, on_quantize))
        return _runner(path, template, level)


def quantization_for(folder: Path) -> str | None:
    """Return the engine's name for the quantization to apply, or None to leave the weights."""
    config = _config(folder)
    if is_tiny(folder) or "quantization_config" in config:
        return None
    width = config.get("text_config", config).get("hidden_size", 0)
    return "Q8_0" if width % 256 else "Q6K"


def _quantized_copy(folder: Path, level: str, on_quantize: Callable[[], None]) -> list[str]:
    """Return the files of the model's quantized copy, making them if they are missing or stale."""
    digest = hashlib.sha256(bytes(folder.resolve())).hexdigest()[:16]
    home = cached_assets_path("soulmem", "quantized", digest)
    copy, stamp = home / "weights", home / "stamp.json"

    def current_stamp() -> str:
        files = [folder / "config.json", *weights(folder), *sorted(copy.glob("*"))]
        states = [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files]
        return json.dumps([str(folder), version("mistralrs"), level, states])

    with FileLock(home / "lock"):
        if not stamp.exists() or stamp.read_text() != current_stamp():
            on_quantize()
            shutil.rmtree(copy, ignore_errors=True)
            copy.mkdir()
            try:
                # This reads all the weights at once, which in 32 bits would double the memory.
                _runner(folder, None, level, "BF16", write_uqff=str(copy / "model.uqff"))
            except BaseException:
                shutil.rmtree(copy)
                raise
            stamp.write_text(current_stamp())
        return sorted(map(str, copy.glob("*.uqff")))


def _runner(
    path: Path, template: str | None, level: str | None = None, floats: str = "F32", **uqff: Any
) -> Any:
    # On a CPU the engine computes faster in 32 bits than in 16, whatever the weights are.
    which, dtype = _mistralrs.Which, getattr(_mistralrs.ModelDType, floats)
    if path.is_file():
        model = which.GGUF(str(path.parent), [file.name for file in weights(path)], dtype=dtype)
    else:
        kind = which.MultimodalPlain if "vision_config" in _config(path) else which.Plain
        model = kind(str(path), dtype=dtype, **uqff)
    return _mistralrs.Runner(
        model, in_situ_quant=level, jinja_explicit=template, token_source="none"
    )


def _config(folder: Path) -> Any:
    return json.loads((folder / "config.json").read_bytes())
