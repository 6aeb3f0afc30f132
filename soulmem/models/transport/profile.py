"""`Profile`: what is known about one model on one server, and how more is learned from errors."""

import logging
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal
from weakref import WeakKeyDictionary

from soulmem.core.errors import ProviderError
from soulmem.models.transport.failures import Failure
from soulmem.models.transport.schemas import WireSchema

Roles = Literal["auto", "any", "alternating", "no_system"]
Structured = Literal["auto", "json_schema", "json_object", "prompt"]

_SAMPLING = ["temperature", "top_p", "top_k", "min_p", "seed", "logit_bias"]
_SAMPLING += ["frequency_penalty", "presence_penalty", "repetition_penalty"]
_REFUSED = (
    r"unsupported|not support|unrecognized|unknown|not permitted|not allowed|deprecated"
    r"|only the default|may only be set|cannot both"
)
_OUTAGE = r"overloaded|restart|temporar|timed? ?out|try again"
_ABOUT_SCHEMAS = (
    r"response[_ ]format|json[_ ](schema|object|mode)|structured output|grammar|schema"
    r"|output_config|text\.format"
)
_ABOUT_THIS_SCHEMA = r"invalid (json )?schema|grammar|conversion|recursi|\$ref|too complex"
_ABOUT_SIGNATURES = (
    r"signature|encrypted|item with id|required following item|thinking_blocks|extra_content"
    r"|reasoning_(content|details|opaque|text)|'reasoning'"
)
# Each quirk that a server can have, and the words with which it complains if that is not known.
_COMPLAINTS = {
    "needs_responses": r"v1/responses|(use|only supported (in|with|by)) the responses api",
    "no_tools": r"not support tools|tools?\W+(use|calling|choice).{0,40}(requires|not supported)"
    r"|tools param requires|no endpoints found that support tool",
    "refuses_stream_options": r"stream_options|include_usage",
    "no_cache_marks": r"prompt_cache_breakpoint|cache_control",
    "refuses_include": r"encrypted content is not supported|\binclude\b.{0,40}(un|not )supported",
    "no_names": r"messages.{0,24}\bname\b|'name'.{0,40}(unsupported|not supported|not permitted)",
    "short_ids": r"call.id.{0,80}(length of 9|too long|must be a-z)",
    "needs_reasoning": r"reasoning_content.{0,40}(passed back|missing)|missing.{0,3}reasoning_con",
    "needs_signatures": r"missing a.{0,2}thought_signature",
    "needs_thinking": r"expected .?thinking.? or .?redacted_thinking",
    "no_user_after_tool": r"role 'user' after role 'tool'",
    "no_system": r"system (role|message|prompt)s? (is |are )?not supported|support 'system'"
    r"|developer instruction is not enabled",
    "alternating": r"must alternate|should alternate|system message.{0,40}(beginning|first|start)"
    r"|expected last role|unexpected role|successive user|only one system",
}


@dataclass(slots=True)
class Profile:
    """The settings of a model, and what its server has shown about itself.

    `quirks` holds the keys of `_COMPLAINTS`, "refuses_FIELD" for each field to leave out,
    "cache_control" if the server takes Anthropic's cache marks in chat messages, and
    "ignores_schemas". `hosted` is False for a server that its user may be running.
    """

    url: str
    hosted: bool
    is_openai: bool = False
    roles: Roles = "auto"
    structured: Structured = "auto"
    starts_thinking: bool = False
    given_window: int | None = None
    quirks: set[str] = field(default_factory=set)
    learned_window: int | None = None
    trained_window: int | None = None
    is_ollama: bool = False
    is_llama_server: bool = False
    calls_as_text: bool = False
    parses_calls: bool = False
    schema_quirks: WeakKeyDictionary[WireSchema, set[str]] = field(
        default_factory=WeakKeyDictionary
    )

    @property
    def context_window(self) -> int | None:
        """The tokens that fit in the context, as given or as learned."""
        return self.given_window or self.learned_window

    def learn(
        self, failure: Failure, fields: Iterable[str], schema: WireSchema | None, form: str
    ) -> set[str]:
        """Remember the quirk that a rejection shows. Return any that hold for that request alone.

        `fields` are the request's own, and `form` is how it asked for its `schema`.
        """
        if limit := failure.token_limit:
            self.learned_window = min(limit, self.learned_window or limit)
        # llama.cpp reports a chat template's complaint as a 500.
        if failure.kind is not ProviderError or failure.status not in (400, 404, 422, 500, 501):
            return set()
        words, certain = str(failure).lower(), failure.status != 500
        if not certain and re.search(_OUTAGE, words):
            return set()
        if quirk := _quirk_in(words, fields):
            if not certain and quirk not in ("alternating", "no_system", "no_tools"):
                return {quirk}
            self._remember(quirk)
        elif schema and form != "prompt" and re.search(_ABOUT_SCHEMAS, words):
            if not certain:  # A 500 may pass, so the next request tries this form again.
                return {f"no_{form}"}
            only_this = re.search(_ABOUT_THIS_SCHEMA, words)
            quirks = self.schema_quirks.setdefault(schema, set()) if only_this else self.quirks
            quirks.add(f"no_{form}")
        elif re.search(_ABOUT_SIGNATURES, words):
            return {"no_signatures"}
        return set()

    def note_written_call(self) -> None:
        """After a call came as text, send past calls as text, unless the server parses calls."""
        self.calls_as_text = not (self.hosted or self.parses_calls)

    def _remember(self, quirk: str) -> None:
        if quirk not in self.quirks and (option := quirk.removeprefix("refuses_")) in _SAMPLING:
            message = "The model at %s refuses the option %s, so it is left out."
            logging.getLogger("soulmem").warning(message, self.url, option)
        self.quirks.add(quirk)


def _quirk_in(words: str, fields: Iterable[str]) -> str | None:
    for quirk, complaint in _COMPLAINTS.items():
        if re.search(complaint, words):
            return quirk
    if not re.search(_REFUSED, words):
        return None
    # A limit that is merely too high is an error of its value, and the field is not to blame.
    limits = () if "value" in words else ("max_tokens", "max_completion_tokens")
    named = [name for name in (*_SAMPLING, *limits) if name in fields and name in words]
    return f"refuses_{named[-1]}" if named else None
