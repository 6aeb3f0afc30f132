"""`WireRequest`: the part of writing a request that is the same in every provider's format."""

import hashlib
import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from pydantic_core import to_json

from soulmem.core.content import ToolCall
from soulmem.core.frozen import EMPTY
from soulmem.core.memory import Memory, Role
from soulmem.core.model import Request
from soulmem.models.transport.cache_marks import marked_records
from soulmem.models.transport.failures import Failure
from soulmem.models.transport.order import Message, alternating
from soulmem.models.transport.profile import Profile
from soulmem.models.transport.replies import ORIGIN, ReplyBuilder
from soulmem.models.transport.schemas import wire_schema

Json = dict[str, Any]

BREAKPOINT = {"prompt_cache_breakpoint": {"mode": "explicit"}}
_OLDER_GPT = re.compile(r"(ft:)?(o\d|chatgpt|gpt-oss|gpt-[34]|gpt-5(?!\.[6-9]))")


class WireRequest(ABC):
    """One request, written for one server as it is known now. `quirks` adds to the profile's."""

    path: ClassVar[str]
    forms: ClassVar[tuple[str, ...]] = ("json_schema", "json_object", "prompt")
    """The ways to ask for a typed reply, best first."""
    calls_need_tools: ClassVar[bool] = False
    """Whether past calls can be sent as calls only when tools are offered."""
    stops_ollama_dropping: ClassVar[bool] = False
    llama_server_ignores_schemas: ClassVar[bool] = False

    def __init__(
        self, model: str, profile: Profile, request: Request, stream: bool, quirks: set[str]
    ) -> None:
        self.model, self.profile, self.request, self.stream = model, profile, request, stream
        self.schema = None if request.schema is None else wire_schema(request.schema)
        self.quirks = profile.quirks | quirks
        if self.schema and profile.schema_quirks:
            self.quirks |= profile.schema_quirks.get(self.schema, set())
        if profile.is_llama_server and self.llama_server_ignores_schemas:
            self.quirks.add("ignores_schemas")
        self.form = self._choose_form()
        # Signatures go back only to the format, server and model that wrote them.
        self.origin = short_id(f"{profile.url}{self.path} {model}")

    @abstractmethod
    def write_fields(self) -> Json:
        """Return the body's fields, but for the sampling options and `extra`."""

    @abstractmethod
    def reply_builder(self) -> ReplyBuilder:
        """Return a new reader for the response."""

    def fields(self) -> Json:
        """Return all the fields of the body, without those that the server has refused."""
        options, fields = self.request.options, self.write_fields()
        if options.temperature is not None:
            fields["temperature"] = options.temperature
        for name, value in options.extra.items():
            # An object such as `text` may hold both a setting of the user's and our schema.
            both = name in ("text", "output_config") and isinstance(value, Mapping)
            fields[name] = {**fields.get(name, {}), **value} if both else value
        return {k: v for k, v in fields.items() if f"refuses_{k}" not in self.quirks}

    def body(self) -> bytes:
        """Return the request as JSON."""
        return to_json(self.fields())

    def learn(self, failure: Failure) -> set[str]:
        """Update the profile from a rejection. Return the quirks that hold for this call alone."""
        return self.profile.learn(failure, self.fields(), self.schema, self.form)

    @property
    def records(self) -> Sequence[Memory]:
        """The request's records, followed by its schema if the model would not see that."""
        records, schema = self.request.messages, self.schema
        if schema is None or schema.instruction is None:
            return records
        # Most servers only make a grammar of the schema, so its descriptions would be lost.
        unseen = schema.has_descriptions and not self.shows_schemas
        needed = self.form != "json_schema" or unseen or "ignores_schemas" in self.quirks
        return (*records, schema.instruction) if needed else records

    @property
    def shows_schemas(self) -> bool:
        """Whether the server shows the model the schema that its reply must follow."""
        return self.profile.is_openai

    def ordered(self, records: Sequence[Memory]) -> Sequence[Memory | Message]:
        """Return the records in an order of roles that the server accepts."""
        roles, quirks = self.profile.roles, self.quirks
        is_strict = quirks & {"alternating", "no_system", "no_user_after_tool"}
        if roles == "any" or (roles == "auto" and self.profile.is_openai and not is_strict):
            return records
        system = roles != "no_system" and "no_system" not in quirks
        after_tool = "no_user_after_tool" not in quirks
        return alternating(records, system=system, user_after_tool=after_tool)

    def breakpoints(self, records: Sequence[Memory]) -> set[str]:
        """Return the records that get `BREAKPOINT`, which models from GPT-5.6 on cache up to."""
        is_gpt = self.profile.is_openai or self.model.startswith("gpt-")
        if not is_gpt or "no_cache_marks" in self.quirks or _OLDER_GPT.match(self.model):
            return set()
        roles = (Role.SYSTEM, Role.USER, Role.TOOL)
        return marked_records(records, tools=bool(self.request.tools), roles=roles)

    def own_data(self, record: Memory) -> Mapping[str, Any]:
        """Return a record's provider data if this model wrote it, and nothing if another did."""
        is_own = record.provider_data.get(ORIGIN) == self.origin
        return record.provider_data if is_own and "no_signatures" not in self.quirks else EMPTY

    def _choose_form(self) -> str:
        if self.profile.structured != "auto":
            return self.profile.structured
        usable = (form for form in self.forms if f"no_{form}" not in self.quirks)
        return next(usable, "prompt")


def short_id(text: str) -> str:
    """Return nine letters and digits that stand for the text. Any provider takes such an id."""
    return hashlib.sha256(text.encode()).hexdigest()[:9]


def portable_id(call_id: str | None) -> str:
    """Return a tool call's id, or a substitute if a strict provider would refuse it."""
    call_id = call_id or ""
    return call_id if re.fullmatch(r"[A-Za-z0-9_-]{1,40}", call_id) else short_id(call_id)


def sendable_arguments(call: ToolCall) -> Mapping[str, Any]:
    """Return a past call's arguments as an object. Servers refuse any that they cannot parse."""
    return {"invalid_json": call.malformed} if call.malformed else call.arguments
