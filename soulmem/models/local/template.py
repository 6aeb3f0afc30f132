"""Adds the `enable_thinking` switch to a chat template that always starts a reply with <think>."""

import json
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from soulmem.models.local.files import weights

_CLOSE_THE_BLOCK = (
    "{{ prompt }}{% if not enable_thinking and (prompt | trim).endswith('<think>') %}"
    r"{{ '\n</think>\n\n' }}{% endif %}"
)
# A GGUF file starts with its metadata. A string there is its key, the type number 8, and its size.
_GGUF_KEY = b"tokenizer.chat_template" + struct.pack("<I", 8)
_GGUF_METADATA_BYTES = 32_000_000


@contextmanager
def template_override(model: Path) -> Iterator[str | None]:
    """Give the path of a template to use in place of the model's own, or None if that will do."""
    template = _read_template(model).removesuffix("\n")  # Jinja drops that newline too.
    reply_start = template.rpartition("add_generation_prompt")[2]
    if "<think>" not in reply_start or "enable_thinking" in template:
        yield None
        return
    with TemporaryDirectory() as folder:
        file = Path(folder, "chat_template.jinja")
        file.write_text(f"{{% set prompt %}}{template}{{% endset %}}{_CLOSE_THE_BLOCK}", "utf-8")
        yield str(file)


def _read_template(model: Path) -> str:
    """Return the model's chat template, or "" if it does not have exactly one."""
    if model.is_file():
        with weights(model)[0].open("rb") as file:
            rest = file.read(_GGUF_METADATA_BYTES).partition(_GGUF_KEY)[2]
        return rest[8 : 8 + int.from_bytes(rest[:8], "little")].decode()
    if (path := model / "chat_template.jinja").exists():
        return path.read_text("utf-8")
    if (path := model / "tokenizer_config.json").exists():
        template = json.loads(path.read_bytes()).get("chat_template")
        return template if isinstance(template, str) else ""
    return ""
