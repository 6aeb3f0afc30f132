"""The conversation: send a message or have it heard, interrupt a reply, read what was said."""

import asyncio
import time
from collections.abc import AsyncIterator
from dataclasses import asdict
from datetime import datetime
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query
from fastapi.responses import StreamingResponse
from pydantic import Field

from soulmem.core.frozen import new_id
from soulmem.server import sse
from soulmem.server.access import AllowedId, AllowedSoul, Anyone, Caller
from soulmem.server.bodies import Before, Content, Data, Input, Limit, Output, Page, page
from soulmem.server.errors import ApiError, to_api_error
from soulmem.server.markdown import GrowingTree, parse
from soulmem.server.origins import Origin, origins
from soulmem.server.turns import Item, Operation, RunningTurn, hearing
from soulmem.soul import Action, Perception, StartOver, TurnReply
from soulmem.store import Event, events
from soulmem.store.ids import check_id
from soulmem.tools import ToolEnded

router = APIRouter(prefix="/souls/{soul_id}", tags=["Chat"])

STREAM = sse.openapi_responses(
    "The reply. With `stream`, server-sent events: `text` with `{text}` and `action` with "
    "`{name, data}` as they come, then `done` with the reply, or else `error`. "
    "On `start_over`, discard the earlier events: a worker died, and the turn runs again. "
    "With `tools`, each call adds `tool_started` with `{id, name, arguments}`, and `tool_ended` "
    "with those and `{status, result, seconds}`. With `markdown`, each `markdown` event has "
    "`{keep, nodes}`: keep that many nodes of the speech's tree, and add these."
)


class Streamed(Input):
    stream: bool = Field(default=False, description="Send the reply as it is spoken.")
    tools: bool = Field(
        default=False, description="Also stream each tool call's start and end. Main token only."
    )
    markdown: bool = Field(default=False, description="Also stream the speech parsed as Markdown.")


class HeardMessage(Input):
    content: Content = Field(
        default="", description="Text, or content parts in OpenAI's form.", examples=["Hello!"]
    )
    action: str | None = Field(
        default=None, description="Something that the user did, such as `waved`."
    )
    data: Data = Field(default_factory=dict)
    name: str | None = Field(default=None, description="The speaker.")
    id: str | None = Field(default=None, description="A repeated id returns the first reply.")
    conversation: str | None = Field(
        default=None, description="By default, a new one starts after 30 idle minutes."
    )


class NewMessage(HeardMessage, Streamed):
    zone: str | None = Field(
        default=None, description="The user's time zone, which is first stored as the soul's."
    )


class EmittedAction(Output):
    name: str
    data: dict[str, Any]


class Spoken(Output):
    revision: int
    text: str = Field(description="The messages, with a blank line between them.")
    messages: list[str]
    actions: list[EmittedAction]
    interrupted: bool = Field(description="Whether the turn was stopped before its end.")


class Reply(Spoken):
    id_reused: bool = Field(
        description="True if the message was not taken in, because its id had been used for other "
        "content. This is then the reply to that other message."
    )


class Message(Output):
    id: int = Field(description="The id of its event.")
    role: Literal["user", "assistant"]
    name: str
    text: str
    markdown: list[Any] | None = Field(
        default=None, description="The soul's speech as a tree, if that was asked for."
    )
    action: EmittedAction | None = Field(description="Set for an action, and null for speech.")
    incomplete: bool = Field(description="Whether it was cut off while it was spoken.")
    truncated: bool = Field(description="Whether the model's token limit ended it.")
    interrupted: bool = Field(description="Whether its turn was interrupted.")
    heard: bool = Field(description="Whether it came through `/hear`, and so has no reply.")
    message_id: str | None = Field(description="The id that `/edit` takes, if it can be edited.")
    time: datetime
    conversation: str
    revision: int | None


class Committed(Output):
    revision: int = Field(description="The number of the new revision.")


class Stopped(Output):
    interrupted: bool = Field(description="False if no turn was running, or if it ended anyway.")


@router.get("/messages")
async def list_messages(
    caller: Anyone,
    soul_id: AllowedId,
    before: Before = None,
    limit: Limit = 50,
    markdown: Annotated[bool, Query(description="Also parse the speech as Markdown.")] = False,
) -> Page[Message]:
    """List the messages and actions of both sides, newest first."""
    await caller.host.get(soul_id)
    log = caller.host.store.event_log(soul_id)
    said = await log.list(types=events.SAID, before=before, limit=limit + 1, newest=True)
    messages = list(map(_message, said, await origins(caller.host.store, soul_id, said)))
    if markdown:
        await asyncio.to_thread(_add_markdown, messages)
    return page(messages[::-1], limit, lambda message: message.id)


@router.post("/messages", response_model=Reply, responses=STREAM)
async def send_message(
    caller: Anyone, soul_id: AllowedId, body: NewMessage
) -> TurnReply | StreamingResponse:
    """Send a message to a soul, which is created if it is new.

    The turn runs to its end and is stored even if the client disconnects.
    """
    return await respond(caller, soul_id, _perception(body), body, zone=body.zone)


@router.post("/hear")
async def hear_message(caller: Anyone, soul_id: AllowedId, body: HeardMessage) -> Committed:
    """Have a soul remember a message without answering it. A soul that is new is created."""
    turn = RunningTurn(caller, soul_id, hearing(_perception(body)), streamed=False)
    return Committed(revision=(await turn.reply()).revision)


@router.post("/interrupt")
async def interrupt(soul: AllowedSoul) -> Stopped:
    """Stop the running turn. It keeps its message, its speech so far and its finished tool calls.

    The turn's own request then ends with a reply that is marked `interrupted`.
    """
    return Stopped(interrupted=await soul.interrupt())


async def respond(
    caller: Caller,
    soul_id: str,
    start: Perception | Operation,
    body: Streamed,
    *,
    zone: str | None = None,
) -> TurnReply | StreamingResponse:
    """Run a turn, and return its reply or its stream of server-sent events."""
    if body.tools:
        caller.check_developer("`tools`")
    turn = RunningTurn(caller, soul_id, start, streamed=body.stream, tools=body.tools, zone=zone)
    if not body.stream:
        return await turn.reply()
    frames = _frames_with_markdown if body.markdown else _frames
    return sse.respond(frames(await turn.batches()))


def _perception(body: HeardMessage) -> Perception:
    if not body.content and not body.action:
        message = "There is nothing to send. Give content, or an action."
        raise ApiError(400, "invalid_request", message, param="content")
    if body.conversation is not None:
        check_id(body.conversation, "A conversation's id")
    fields = body.model_dump(include=set(HeardMessage.model_fields))
    fields["id"] = body.id or new_id()
    return Perception(**fields)


async def _frames(batches: AsyncIterator[list[Item]]) -> AsyncIterator[str]:
    async for batch in batches:
        yield "".join(map(_frame, batch)) or sse.HEARTBEAT


async def _frames_with_markdown(batches: AsyncIterator[list[Item]]) -> AsyncIterator[str]:
    tree = GrowingTree()
    async for batch in batches:
        spoken = 0  # How many of the batch's items there are up to its last speech.
        for count, item in enumerate(batch, 1):
            if isinstance(item, StartOver):
                tree, spoken = GrowingTree(), 0
            elif isinstance(item, str):
                tree.text, spoken = tree.text + item, count
        frames, started = list(map(_frame, batch)), time.monotonic()
        if spoken:
            frames.insert(spoken, sse.frame(await asyncio.to_thread(tree.change), "markdown"))
        parsing = time.monotonic() - started
        yield "".join(frames) or sse.HEARTBEAT
        if spoken and not isinstance(batch[-1], TurnReply | Exception):
            # Each change parses the whole text, so let more speech gather first.
            await asyncio.sleep(min(0.04 + 10 * parsing, 2))


def _add_markdown(messages: list[Message]) -> None:
    for message in messages:
        if message.role == "assistant" and message.action is None:
            message.markdown = parse(message.text)


def _frame(item: Item) -> str:
    match item:
        case str():
            return sse.frame({"text": item}, "text")
        case Action():
            return sse.frame(EmittedAction.model_validate(item), "action")
        case StartOver():
            return sse.frame({}, "start_over")
        case TurnReply():
            return sse.frame(Reply.model_validate(item), "done")
        case Exception():
            return sse.frame(to_api_error(item).body, "error")
    return sse.frame(asdict(item), "tool_ended" if isinstance(item, ToolEnded) else "tool_started")


def _message(event: Event, origin: Origin) -> Message:
    from_user = event.type.startswith((events.USER_MESSAGE, events.USER_ACTION))
    acted = event.type == events.AGENT_ACTION
    return Message(
        id=event.id,
        role="user" if from_user else "assistant",
        name=event.source,
        text="" if acted else event.text,
        action=EmittedAction(name=event.text, data=dict(event.data)) if acted else None,
        incomplete=event.type == events.AGENT_MESSAGE and bool(event.data.get("incomplete")),
        truncated=event.type == events.AGENT_MESSAGE and "truncated" in event.data,
        interrupted=origin.interrupted,
        heard=origin.heard,
        message_id=origin.message_id,
        time=event.time,
        conversation=event.conversation,
        revision=event.revision,
    )
