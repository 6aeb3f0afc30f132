"""Prints a soul's streamed replies, its thoughts, and what its timers and subprocesses say."""

import json

import anyio

from soulmem.cli.chat.keyboard import Keyboard
from soulmem.cli.output.terminal import note, out, show
from soulmem.cli.output.views import show_waiting
from soulmem.core.observe import StepTrace
from soulmem.soul import Action, ReplyStream, Soul, TurnReply
from soulmem.store import Event, Revision, events
from soulmem.tools import ToolEnded, ToolStarted
from soulmem.tools.monologue import take_thought

_PROPOSED = f"{events.PROPOSAL}created"
_ABOUT_CALLS = (events.CALL_WAITING, events.CALL_APPROVED)
_SHOWN_TYPES = (events.AGENT_MESSAGE, events.AGENT_ACTION, _PROPOSED, *_ABOUT_CALLS)
_MAX_RESULT = 200


class Transcript:
    """Prints the soul's side of the chat."""

    def __init__(self, keyboard: Keyboard, thoughts: bool) -> None:
        self.thoughts = thoughts
        self.lock = anyio.Lock()
        """Held while a line of input is handled, so that events do not interrupt its reply."""
        self.is_replying = False
        self._name, self._keyboard, self._last_seen = "", keyboard, 0
        self._streamed_revision: int | None = None
        # While a line of speech is unfinished, this collects the thoughts to print after it.
        self._delayed: list[str] | None = None

    def begin(self, name: str, last_seen: int) -> None:
        """Set the speaker's name, and the id of the last event that is not to be printed."""
        self._name, self._last_seen = name, last_seen

    async def show_reply(self, stream: ReplyStream) -> TurnReply:
        """Run a turn, and print its speech and actions, and in a terminal its tool calls."""
        self.is_replying = True
        try:
            async with stream:
                async for item in stream.items(tools=self._keyboard.is_terminal):
                    if isinstance(item, str):
                        self._speak(item)
                    elif isinstance(item, Action):
                        self._end_line()
                        self._show_action(item)
                    elif isinstance(item, ToolStarted | ToolEnded):
                        self._end_line()
                        self._show_progress(item)
                reply = await stream.result()
        finally:
            self.is_replying = False
            self._end_line()
        self._streamed_revision = reply.revision
        if reply.interrupted:
            note("Stopped.")
        return reply

    def show_stored(self, reply: Revision) -> None:
        """Print the speech and the actions of an earlier turn."""
        for event in reply.events:
            if event.type in (events.AGENT_MESSAGE, events.AGENT_ACTION):
                self._show_said(event)

    async def follow(self, soul: Soul) -> None:
        """Print what timers and subprocesses say and propose, until cancelled."""
        async for _ in soul.events.subscribe(types=_SHOWN_TYPES, after=self._last_seen):
            async with self.lock:
                await self.show_new_events(soul)

    async def show_new_events(self, soul: Soul) -> None:
        """Print the events that are new in the log, except the reply that was just streamed."""
        for event in await soul.events.list(types=_SHOWN_TYPES, after=self._last_seen):
            if event.type == _PROPOSED:
                await self._show_proposed(soul, event)
            elif event.type in _ABOUT_CALLS:
                await self._show_call(soul, event)
            elif event.revision != self._streamed_revision and not event.data.get("incomplete"):
                with self._keyboard.above_prompt(), out:  # `out` writes the line in one piece.
                    self._show_said(event)
            self._last_seen = event.id

    def show_step(self, step: StepTrace) -> None:
        """Print the thoughts, judgments and tool calls of a finished step, if thoughts are on."""
        if not self.thoughts or step.reply is None or step.error:
            return
        lines = [f"thinks: {step.reply.reasoning}"] if step.reply.reasoning else []
        if step.name == "internal_monologue":
            lines.append(f"thinks: {step.value}")
        elif step.name == "draw_facts":
            lines += [f"learns: {fact.text}" for fact in step.value if fact.kind != "topic"]
        elif step.reply.tool_calls:
            for call, thought in map(take_thought, step.reply.tool_calls):
                lines += [f"thinks: {thought}"] if thought else []
                lines.append(f"calls {call.name} {_as_json(call.arguments)}")
        elif step.request.schema is not None and step.name != "use_tools":
            lines.append(f"{step.name}: {step.value}")
        if self._delayed is not None:
            self._delayed += lines
        else:
            self._show_thoughts(lines)

    async def _show_proposed(self, soul: Soul, event: Event) -> None:
        if found := [p for p in await soul.proposals() if p.id == event.data.get("proposal")]:
            with self._keyboard.above_prompt():
                show_waiting(found)
                note(f"/approve {found[0].id}, or /reject {found[0].id} REASON")

    async def _show_call(self, soul: Soul, event: Event) -> None:
        id = event.data.get("call")
        waiting = [call for call in await soul.pending_calls() if call.id == id]
        unknown = [call for call in await soul.unknown_calls() if call.id == id]
        if waiting or (unknown and event.type == events.CALL_APPROVED):
            with self._keyboard.above_prompt():
                show_waiting((), waiting, unknown)
                note(f"/approve {id}{' again' * bool(unknown)}, or /reject {id} REASON")

    def _show_progress(self, progress: ToolStarted | ToolEnded) -> None:
        if isinstance(progress, ToolStarted):
            note(f"({progress.name} ...)")
        elif self.thoughts:
            result = " ".join(progress.result.split())
            cut = result[:_MAX_RESULT] + "..." * (len(result) > _MAX_RESULT)
            note(f"({progress.name} {progress.status}, {progress.seconds:.1f} s: {cut})")
        elif progress.status in ("failed", "unknown"):
            note(f"({progress.name} {'failed' if progress.status == 'failed' else 'was cut off'})")

    def _show_said(self, event: Event) -> None:
        if event.type == events.AGENT_ACTION:
            self._show_action(Action(event.text, event.data))
        else:
            self._speak(event.text)
            self._end_line()

    def _speak(self, text: str) -> None:
        if self._delayed is None:
            if not (text := text.lstrip()):
                return
            show(f"{self._name}:", "bold cyan", end=" ")
            self._delayed = []
        show(text, end="")

    def _end_line(self) -> None:
        if (delayed := self._delayed) is not None:
            show()
            self._delayed = None
            self._show_thoughts(delayed)

    def _show_action(self, action: Action) -> None:
        show(f"[{action.name}{f' {_as_json(action.data)}' if action.data else ''}]", "magenta")

    def _show_thoughts(self, lines: list[str]) -> None:
        for line in lines:
            with self._keyboard.above_prompt():
                show(f"({self._name} {line.strip()})", "dim italic")


def _as_json(data: object) -> str:
    return json.dumps(data, ensure_ascii=False)
