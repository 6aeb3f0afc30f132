"""Turns a provider's text under a wire schema into JSON of the step's own schema."""

import json
import re
from collections.abc import Callable
from dataclasses import replace

from pydantic_core import from_json

from soulmem.core.errors import InvalidOutputError, TruncatedError
from soulmem.core.filters import Chain, Clean, SplitReasoning, Unfence
from soulmem.core.model import Reply
from soulmem.models.transport.failures import Failure
from soulmem.models.transport.replies import ReplyBuilder
from soulmem.models.transport.schemas import WRAPPER_KEY, WireSchema

_OPENING = re.compile(rf'\s*\{{\s*"{WRAPPER_KEY}"\s*:\s*(?=\S)')
_MARKS = re.compile(r'[\\"{}\[\],]')


class Unwrap:
    """Passes on the value inside `{"value": ...}` as it arrives, or a bare value as it is."""

    def __init__(self, schema: WireSchema) -> None:
        self._may_be_object = schema.may_be_object
        self._thinking = SplitReasoning()
        self._tidy = Chain(Clean(), self._thinking, Unfence())
        self._received: list[str] = []
        self._passed: list[str] = []
        self._read: Callable[[str], str] = self._opening
        self._fed = self._depth = 0
        self._quoted = self._escaped = False

    def feed(self, text: str) -> str:
        """Take the next piece, and return the part of the value that is in it."""
        self._fed += len(text)
        return self._take(self._tidy.feed(text))

    def finish(self, reply: Reply) -> Reply:
        """Return the reply with the value alone as its text."""
        self.feed(reply.text[self._fed :])
        self._take(self._tidy.flush())
        whole, text = "".join(self._received), "".join(self._passed)
        reasoning = "\n".join(filter(None, [reply.reasoning, self._thinking.reasoning])) or None
        cut = reply.incomplete or self._thinking.unclosed
        reply = replace(reply, text=text or whole, reasoning=reasoning, incomplete=cut)
        if cut or reply.tool_calls or self._read == self._bare:
            return reply
        try:
            parsed = from_json(whole)
        except ValueError as error:  # `{"value": 3` holds a number, but maybe not all of it.
            raise InvalidOutputError(f"Invalid JSON: {error}", replace(reply, text=whole)) from None
        if not text and WRAPPER_KEY in parsed:
            return replace(reply, text=json.dumps(parsed[WRAPPER_KEY], ensure_ascii=False))
        return reply

    def _take(self, text: str) -> str:
        if text:
            self._received.append(text)
            text = self._read(text)
            self._passed.append(text)
        return text

    def _opening(self, _: str) -> str:
        text = "".join(self._received)
        if opening := _OPENING.match(text):
            self._read = self._value
            return self._value(text[opening.end() :])
        if f'{{"{WRAPPER_KEY}":'.startswith("".join(text.split())):
            return ""
        if self._may_be_object or not text.lstrip().startswith("{"):
            self._read = self._bare
            return text
        self._read = self._nothing  # Another key came first, so wait for the whole object.
        return ""

    def _value(self, text: str) -> str:
        skip = 0 if self._escaped else -1
        for found in _MARKS.finditer(text):
            mark, at = found[0], found.start()
            if at == skip:
                continue
            if mark == '"':
                self._quoted = not self._quoted
            elif self._quoted:
                skip = at + 1 if mark == "\\" else skip
            elif mark in "{[":
                self._depth += 1
            elif self._depth == 0:
                self._read = self._nothing
                return text[:at]
            elif mark in "}]":
                self._depth -= 1
        self._escaped = skip == len(text)
        return text

    def _bare(self, text: str) -> str:
        return text

    def _nothing(self, _: str) -> str:
        return ""


class CheckTyped:
    """Checks the raw text of a typed reply, and calls `on_ignored` if a required key is missing.

    With no finish reason to go by, JSON that stops midway was cut. That raises `Failure`.
    """

    def __init__(
        self, schema: WireSchema, builder: ReplyBuilder, on_ignored: Callable[[], object]
    ) -> None:
        self._schema, self._builder, self._on_ignored = schema, builder, on_ignored

    def feed(self, text: str) -> str:
        return text

    def finish(self, reply: Reply) -> Reply:
        if reply.tool_calls or reply.incomplete:
            return reply
        if not self._builder.finish_reason:
            check_whole(reply.text)
        required = self._schema.schema.get("required", ()) if self._schema.instruction else ()
        if not all(key in reply.text for key in required):
            self._on_ignored()
        return reply


def tidied(text: str) -> str:
    """Return a whole reply's text without its think block and its code fence."""
    tidy = Chain(Clean(), SplitReasoning(), Unfence())
    return tidy.feed(text) + tidy.flush()


def check_whole(text: str) -> None:
    """Raise `Failure` if the text is JSON that stops midway."""
    try:
        from_json(tidied(text))
    except ValueError as error:
        if str(error).startswith("EOF"):
            raise Failure("The reply ended before its object was whole.", TruncatedError) from None
