"""`Transcript`: prints a soul's replies as they stream, and what it says and thinks unasked."""

import json

import anyio

from soulmem.cli.chat.keyboard import Keyboard
from soulmem.cli.output.terminal import note, show
from soulmem.cli.output.views import show_proposals
from soulmem.core.observe import StepTrace
from soulmem.soul import Action, ReplyStream, Soul
from soulmem.store import Event, events
from soulmem.tools.monologue import take_thought

_PROPOSED = f"{events.PROPOSAL}created"
_NEWS = (events.AGENT_MESSAGE, events.AGENT_ACTION, _PROPOSED)


class Transcript:
    """What the chat shows of a soul."""

    def __init__(self, keyboard: Keyboard, thoughts: bool) -> None:
        self.thoughts = thoughts
        self.turn = anyio.Lock()
        """Held while a line of input is handled, so that news does not cut into its answer."""
        self._name, self._keyboard, self._seen = "", keyboard, 0
        self._streamed: int | None = None
        self._held: list[str] | None = None  # Thoughts that came in the middle of a line.

    def begin(self, name: str, past: list[Event]) -> None:
        """Name the speaker. What is logged after the `past` events is news."""
        self._name, self._seen = name, max((event.id for event in past), default=0)

    async def show_reply(self, stream: ReplyStream) -> None:
        """Run a turn, and print its speech and actions."""
        try:
            async with stream:
                async for item in stream.items():
                    if isinstance(item, str):
                        self._speak(item)
                    elif isinstance(item, Action):
                        self._end_line()
                        self._show_action(item)
                self._streamed = (await stream.result()).revision
        finally:
            self._end_line()

    async def follow(self, soul: Soul) -> None:
        """Print what timers and subprocesses say and propose, until cancelled."""
        async for _ in soul.events.subscribe(types=_NEWS, after=self._seen):
            async with self.turn:
                await self.show_news(soul)

    async def show_news(self, soul: Soul) -> None:
        """Print what the log has gained, but for the replies that were streamed here."""
        for event in await soul.events.list(types=_NEWS, after=self._seen):
            if event.type == _PROPOSED:
                await self._show_proposed(soul, event)
            elif event.revision != self._streamed and not event.data.get("incomplete"):
                with self._keyboard.above_prompt():
                    if event.type == events.AGENT_ACTION:
                        self._show_action(Action(event.text, event.data))
                    else:
                        self._speak(event.text)
                        self._end_line()
            self._seen = event.id

    def show_step(self, step: StepTrace) -> None:
        """Print the thoughts, judgments and tool calls of a finished step, if they are wanted."""
        if not self.thoughts or step.reply is None or step.error:
            return
        lines = [f"thinks: {step.reply.reasoning}"] if step.reply.reasoning else []
        if step.name == "internal_monologue":
            lines.append(f"thinks: {step.value}")
        elif step.reply.tool_calls:
            for call, thought in map(take_thought, step.reply.tool_calls):
                lines += [f"thinks: {thought}"] if thought else []
                lines.append(f"calls {call.name} {_as_json(call.arguments)}")
        elif step.request.schema is not None and step.name != "use_tools":
            lines.append(f"{step.name}: {step.value}")
        if self._held is not None:
            self._held += lines
        else:
            self._show_asides(lines)

    async def _show_proposed(self, soul: Soul, event: Event) -> None:
        if found := [p for p in await soul.proposals() if p.id == event.data.get("proposal")]:
            with self._keyboard.above_prompt():
                show_proposals(found)
                note(f"/approve {found[0].id}, or /reject {found[0].id} REASON")

    def _speak(self, text: str) -> None:
        if self._held is None:
            if not (text := text.lstrip()):
                return
            show(f"{self._name}:", "bold cyan", end=" ")
            self._held = []
        show(text, end="")

    def _end_line(self) -> None:
        if (held := self._held) is not None:
            show()
            self._held = None
            self._show_asides(held)

    def _show_action(self, action: Action) -> None:
        show(f"[{action.name}{f' {_as_json(action.data)}' if action.data else ''}]", "magenta")

    def _show_asides(self, lines: list[str]) -> None:
        for line in lines:
            with self._keyboard.above_prompt():
                show(f"({self._name} {line.strip()})", "dim italic")


def _as_json(data: object) -> str:
    return json.dumps(data, ensure_ascii=False)
