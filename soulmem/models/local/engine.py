"""One loaded model in mistral.rs. Its calls block, so only the worker process uses it."""

import json
import re
import threading
from collections.abc import Generator
from functools import lru_cache
from pathlib import Path
from typing import Any

import mistralrs

from soulmem.core.errors import ContextOverflowError, ProviderError, UsageError
from soulmem.models.local.files import weights
from soulmem.models.local.grammar import is_list_of_text, to_grammar
from soulmem.models.local.prompt import Turn, arrange, describe

# The engine's type stubs do not match its classes.
_engine: Any = mistralrs

TINY_BYTES = 1_000_000_000
_TAG = re.compile(r"<[^\s<>]{1,60}>|\[/?[A-Za-z_]{3,40}\]")


class Engine:
    """A model, loaded from a folder of safetensors or from a GGUF file."""

    def __init__(self, path: Path, name: str) -> None:
        self._name = name
        self._tiny = sum(file.stat().st_size for file in weights(path)) < TINY_BYTES
        # The runner takes one call at a time. The streams that it returns run side by side.
        self._calling = threading.Lock()
        self._reading_prompt = threading.Lock()
        self._is_token = lru_cache(4096)(self._is_one_token)
        try:
            self._runner = _load(path)
        except (ValueError, OSError) as error:
            raise UsageError(
                f"{name} cannot be loaded: {error}\n"
                "Check that its files are whole, and that mistral.rs supports its architecture."
            ) from error

    def generate(self, job: dict[str, Any]) -> Generator[str | dict[str, Any], None, None]:
        """Yield the reply's text in pieces, then how it ended. Closing this stops the engine."""
        turns, schema, fields = job["turns"], job["schema"], self._defaults(job["schema"])
        if schema is not None:
            fields |= {"grammar_type": "json_schema", "enable_thinking": False}
            fields["grammar"] = json.dumps(to_grammar(schema, bounded=self._tiny))
            if not self._tiny:  # A tiny model copies the schema instead of reading it.
                turns = [*turns, describe(schema)]
        turns = [turn | {"content": _TAG.sub(self._defuse, turn["content"])} for turn in turns]
        reasoning = ""
        try:
            for chunk in self._start(turns, fields | job["sampling"]):
                [choice] = chunk.choices
                reasoning += choice.delta.reasoning_content or ""
                yield choice.delta.content or ""
                if choice.finish_reason in ("stop", "length"):
                    yield {
                        "input_tokens": chunk.usage.prompt_tokens,
                        "output_tokens": chunk.usage.completion_tokens,
                        "incomplete": choice.finish_reason == "length",
                        "reasoning": reasoning,
                    }
                    return
        except UsageError:
            raise
        except ValueError as error:
            raise self._explain(str(error)) from error
        raise ProviderError(f"{self._name} stopped before its reply was whole. Try again.")

    def _defaults(self, schema: dict[str, Any] | None) -> dict[str, Any]:
        if not self._tiny:
            return {"max_tokens": 4096, "temperature": 0.7, "top_p": 0.95}
        careful = {"max_tokens": 4096, "temperature": 0.2, "top_k": 40}
        if schema is None:
            return careful | {"max_tokens": 256, "frequency_penalty": 0.3}
        if is_list_of_text(schema):
            # After a lone `[`, a tiny model writes `]` or `"]`. The token `["` starts it well.
            lone = self._call("tokenize_text", "[", False, None)[-1]
            return careful | {"logit_bias": {lone: -100.0}, "presence_penalty": 1.5}
        return careful

    def _start(self, turns: list[Turn], fields: dict[str, Any]) -> Generator[Any, None, None]:
        # The engine reads prompts of equal length as one batch, which fails on 8-bit weights.
        with self._reading_prompt:
            try:
                chunks = self._send(arrange(turns), fields)
                first = next(chunks)
            except ValueError as error:
                if "chat_template" not in str(error):
                    raise
                chunks = self._send(arrange(turns, strict=True), fields)
                first = next(chunks)
        yield first
        yield from chunks

    def _send(self, turns: list[Turn], fields: dict[str, Any]) -> Any:
        try:
            bias = {int(k): v for k, v in fields.get("logit_bias", {}).items()}
            fields = fields | {"logit_bias": bias or None}
            request = _engine.ChatCompletionRequest(turns, "default", stream=True, **fields)
        except (TypeError, ValueError, OverflowError) as error:
            raise UsageError(
                f"The local engine does not take these options: {error}. "
                "`extra` takes sampling fields such as top_p, top_k and stop_seqs."
            ) from error
        return iter(self._call("send_chat_completion_request", request))

    def _call(self, method: str, *args: object) -> Any:
        with self._calling:
            return getattr(self._runner, method)(*args)

    def _defuse(self, tag: re.Match[str]) -> str:
        """Split a control token such as <|im_end|> with a zero-width space, so it stays text."""
        return f"{tag[0][0]}\u200b{tag[0][1:]}" if self._is_token(tag[0]) else tag[0]

    def _is_one_token(self, text: str) -> bool:
        last = self._call("tokenize_text", text, False, None)[-1:]
        return bool(self._call("detokenize_text", last, False).strip() == text)

    def _explain(self, message: str) -> Exception:
        if "sequence length is greater" in message:
            limit = self._call("max_sequence_length")
            return ContextOverflowError(
                f"The prompt is longer than the {limit:,} tokens that "
                f"{self._name} can read. Shorten the memory with compact() or slice()."
            )
        if "grammar" in message:
            return UsageError(f"The local engine cannot follow this schema. Simplify it. {message}")
        if "chat template" in message:
            return UsageError(f"{self._name} is not a chat model. Use an instruct one. {message}")
        return ProviderError(f"{self._name} failed: {message}")


def _load(path: Path) -> Any:
    # F32 arithmetic over 8-bit weights is the engine's fastest setting on a CPU.
    which, dtype = _engine.Which, _engine.ModelDType.F32
    if path.is_file():
        names = [file.name for file in weights(path)]
        return _engine.Runner(which.GGUF(str(path.parent), names, dtype=dtype), token_source="none")
    config = json.loads((path / "config.json").read_bytes())
    kind = which.MultimodalPlain if "vision_config" in config else which.Plain
    quantize = None if "quantization_config" in config else "Q8_0"
    return _engine.Runner(kind(str(path), dtype=dtype), in_situ_quant=quantize, token_source="none")
