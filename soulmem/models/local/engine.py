"""Generates replies with mistral.rs. Its calls block, so only the worker process uses it."""

import json
import re
import threading
from collections.abc import Callable, Generator
from functools import lru_cache
from pathlib import Path
from typing import Any

import mistralrs

from soulmem.core.errors import ContextOverflowError, ProviderError, UsageError
from soulmem.models.local.files import is_tiny
from soulmem.models.local.grammar import is_list_of_text, to_grammar
from soulmem.models.local.loading import load_runner
from soulmem.models.local.prompt import Turn, schema_instruction

_mistralrs: Any = mistralrs  # Its type stubs do not match its classes.

_TAG = re.compile(r"<[^\s<>]{1,60}>|\[/?[A-Za-z_]{3,40}\]")


class Engine:
    """One loaded model. Raises `UsageError` if the files cannot be loaded."""

    def __init__(self, path: Path, name: str, on_quantize: Callable[[], None]) -> None:
        self._name = name
        self._tiny = is_tiny(path)
        # The runner takes one call at a time. The streams that it returns run side by side.
        self._call_lock = threading.Lock()
        self._prompt_lock = threading.Lock()
        self._is_token = lru_cache(4096)(self._is_one_token)
        try:
            self._runner = load_runner(path, on_quantize)
        except (ValueError, OSError) as error:
            raise UsageError(
                f"{name} cannot be loaded: {error}\n"
                "Check that its files are complete, and that mistral.rs supports its architecture."
            ) from error
        self.context_window: int = self._call("max_sequence_length")

    def generate(self, job: dict[str, Any]) -> Generator[str | dict[str, Any], None, None]:
        """Yield the reply's text in pieces, then a dict with its usage and its reasoning.

        A piece is empty while the model thinks. Closing the generator stops the engine.
        """
        reasoning = ""
        try:
            for chunk in self._chunks(job):
                [choice] = chunk.choices
                reasoning += choice.delta.reasoning_content or ""
                yield choice.delta.content or ""
                if choice.finish_reason in ("stop", "length"):
                    cut = choice.finish_reason == "length"
                    yield {"usage": _usage(chunk.usage), "incomplete": cut, "reasoning": reasoning}
                    return
        except UsageError:
            raise
        except ValueError as error:
            raise self._translate_error(str(error)) from error
        raise ProviderError(f"{self._name} stopped before its reply was complete. Try again.")

    def _fields(self, job: dict[str, Any]) -> dict[str, Any]:
        """Return the fields of the engine's request: the caller's options over our defaults."""
        schema, options = job["schema"], dict(job["options"])
        if schema is not None:
            # The grammar applies from the first token, so it leaves no place for thinking.
            options.pop("reasoning_effort", None)
            options |= {"enable_thinking": False, "grammar_type": "json_schema"}
            options["grammar"] = json.dumps(to_grammar(schema, bounded=self._tiny))
        elif "reasoning_effort" not in options:
            options.setdefault("enable_thinking", job["thinking"])
        if not self._tiny:
            return {"max_tokens": 4096, "temperature": 0.7, "top_p": 0.95} | options
        defaults: dict[str, Any] = {"max_tokens": 4096, "temperature": 0.2, "top_k": 40}
        if schema is None:
            defaults["frequency_penalty"] = 0.3
            if options.get("enable_thinking") is False:
                defaults["max_tokens"] = 256
        elif is_list_of_text(schema):
            # After the token `[`, a tiny model ends the list at once. After `["` it fills it.
            bracket = self._call("tokenize_text", "[", False, None)[-1]
            defaults |= {"logit_bias": {bracket: -100.0}, "presence_penalty": 1.5}
        return defaults | options

    def _chunks(self, job: dict[str, Any]) -> Generator[Any, None, None]:
        # The engine reads prompts of equal length as one batch, which fails on quantized weights.
        with self._prompt_lock:
            try:
                chunks = self._send(job["turns"], job)
                first = next(chunks)
            except ValueError as error:
                if "chat_template" not in str(error):
                    raise
                chunks = self._send(job["turns_without_system"], job)
                first = next(chunks)
        yield first
        yield from chunks

    def _send(self, turns: list[Turn], job: dict[str, Any]) -> Any:
        if not self._tiny:  # A tiny model would only copy the schema.
            turns[-1]["content"] += schema_instruction(job["schema"])
        turns = [turn | {"content": _TAG.sub(self._escape, turn["content"])} for turn in turns]
        fields = self._fields(job)
        try:
            bias = {int(k): v for k, v in fields.get("logit_bias", {}).items()}
            fields = fields | {"logit_bias": bias or None}
            request = _mistralrs.ChatCompletionRequest(turns, "default", stream=True, **fields)
        except (TypeError, ValueError, OverflowError) as error:
            raise UsageError(
                f"The local engine does not take these options: {error}. "
                "`extra` takes sampling fields such as top_p, top_k and stop_seqs."
            ) from error
        return iter(self._call("send_chat_completion_request", request))

    def _call(self, method: str, *args: object) -> Any:
        with self._call_lock:
            return getattr(self._runner, method)(*args)

    def _escape(self, tag: re.Match[str]) -> str:
        """Split a control token such as <|im_end|> with a zero-width space, so it stays text."""
        return f"{tag[0][0]}\u200b{tag[0][1:]}" if self._is_token(tag[0]) else tag[0]

    def _is_one_token(self, text: str) -> bool:
        last = self._call("tokenize_text", text, False, None)[-1:]
        return bool(self._call("detokenize_text", last, False).strip() == text)

    def _translate_error(self, message: str) -> Exception:
        if "sequence length is greater" in message:
            return ContextOverflowError(
                f"The prompt is longer than the {self.context_window:,} tokens that "
                f"{self._name} can read. Shorten the memory with compact() or slice()."
            )
        if "grammar" in message:
            return UsageError(f"The local engine cannot follow this schema. Simplify it. {message}")
        if "chat template" in message:
            return UsageError(f"{self._name} is not a chat model. Use an instruct one. {message}")
        return ProviderError(f"{self._name} failed: {message}")


def _usage(usage: Any) -> dict[str, int]:
    details = usage.prompt_tokens_details
    return {
        "input_tokens": usage.prompt_tokens,
        "output_tokens": usage.completion_tokens,
        "cached_tokens": details.cached_tokens if details else 0,
    }
