"""The commands that start with a slash in `soulmem chat`."""

import re
from collections.abc import Awaitable, Callable, Iterator

from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document

from soulmem.cli.chat.revising import RevisingCommands
from soulmem.cli.output.forgetting import show_beliefs, show_report
from soulmem.cli.output.terminal import safe, show, show_table
from soulmem.cli.output.views import show_blocks, show_failures, show_revisions, show_waiting
from soulmem.core.errors import UsageError
from soulmem.soul import Soul
from soulmem.soul.run.tools import is_call_id
from soulmem.store import ForgetReport

HELP = {
    "/blocks [LABEL]": "Show the blocks, or one of them",
    "/set LABEL TEXT": "Replace a block's text",
    "/proposals": "Show the edits and tool calls that wait for approval",
    "/approve [ID]": "Apply a proposal, or run a call. With just one, leave the id out",
    "/reject [ID] [REASON]": "Reject a proposal or a call, and tell the soul why",
    "/undo": "Undo the last turn, including what the soul noted in it",
    "/regenerate": "Answer the last message again",
    "/previous": "Bring back the reply before this one, with what the soul noted in it",
    "/next": "Bring back the reply after this one",
    "/alternatives": "List the replies that the last message has had",
    "/choose NUMBER": "Bring back one of those replies",
    "/edit [TEXT]": "Change your last message, and get a new reply",
    "/retry": "Send the message that failed again",
    "/failures": "Show the turns that failed, with their errors and steps",
    "/hear [NAME:] TEXT": "Let the soul hear something, without a reply",
    "/why [WORDS]": "Show what the soul thinks about something, and where that came from",
    "/forget [TEXT]": "Show what forgetting a text would erase. /forget alone then erases it",
    "/history": "Show the last ten revisions",
    "/rewind REVISION": "Restore the soul to an earlier revision",
    "/thoughts": "Show or hide thoughts and tool calls",
    "/help": "Show this list",
    "/quit": "Leave, as Ctrl-D does",
}
_USAGES = {usage.split()[0]: usage for usage in HELP}


class SlashCompleter(Completer):
    """Completes a command, and then the block's label or the id that it takes."""

    def __init__(self, soul: Soul) -> None:
        self._soul = soul

    def get_completions(self, document: Document, _: CompleteEvent) -> Iterator[Completion]:
        command, space, rest = document.text_before_cursor.partition(" ")
        usage, blocks = _USAGES.get(command, ""), self._soul.memory.blocks
        if not space:
            typed, choices = command, {name: HELP[usage] for name, usage in _USAGES.items()}
        elif "LABEL" in usage:
            typed, choices = rest, dict.fromkeys(blocks, "")
        else:
            waiting = {p.id: p.target for p in blocks.proposals}
            waiting |= {call.id: call.name for call in self._soul.mind.calls}
            typed, choices = rest, waiting if "[ID]" in usage else {}
        for choice, meaning in choices.items():
            if choice.startswith(typed):
                yield Completion(choice, -len(typed), safe(choice), safe(meaning))


class SlashCommands(RevisingCommands):
    """Runs the commands in `HELP` other than /quit. Each method takes the rest of the line."""

    _to_forget: tuple[str, ForgetReport] | None = None
    """The text of the last /forget, with the report that was shown for it."""

    async def run(self, line: str) -> None:
        """Run a line such as "/blocks human"."""
        word, rest = _split(line)
        if (usage := _USAGES.get(word.lower())) is None:
            raise UsageError(
                f"There is no command {word}. See /help, or send it as a message with //."
            )
        if rest and " " not in usage:
            raise UsageError(f"{usage} takes nothing after it.")
        await self._soul.refresh()
        command: Callable[[str], Awaitable[None]] = getattr(self, f"_{word[1:].lower()}")
        await command(rest)

    async def _blocks(self, label: str) -> None:
        blocks = self._soul.memory.blocks
        show_blocks([blocks[label]] if label else blocks.values())
        if not blocks:
            show("This soul has no blocks.")

    async def _set(self, rest: str) -> None:
        labels = [name for name in self._soul.memory.blocks if rest.startswith(f"{name} ")]
        label = max(labels, key=len, default=_split(rest)[0])  # A label may hold spaces.
        if not (text := rest.removeprefix(label).strip()):
            raise UsageError("Write /set LABEL TEXT, such as /set human Name: Sam.")
        show_blocks([await self._soul.edit_block(label, text)])

    async def _proposals(self, _: str) -> None:
        soul = self._soul
        show_waiting(await soul.proposals(), await soul.pending_calls(), await soul.unknown_calls())

    async def _approve(self, rest: str) -> None:
        id = rest.removesuffix(" again").strip() or self._only_id()
        if is_call_id(id):
            again = rest.endswith(" again")
            await self._transcript.show_reply(self._soul.stream_approve(id, again=again))
        else:
            await self._soul.approve(id)
            show(f"Approved {id}.")

    async def _reject(self, rest: str) -> None:
        id, reason = _split(rest)
        if not re.fullmatch("[0-9a-f]{8}|call-[0-9a-f]+", id):
            id, reason = self._only_id(), rest
        if is_call_id(id):
            await self._transcript.show_reply(self._soul.stream_reject(id, reason))
        else:
            await self._soul.reject(id, reason)
            show(f"Rejected {id}.")

    async def _hear(self, rest: str) -> None:
        if not rest:
            raise UsageError("Write /hear TEXT, such as /hear Mira: I brought cake.")
        spoken = re.fullmatch(r"(\w[\w .'-]{0,39}):\s+(.+)", rest, re.DOTALL)
        await self._soul.hear(spoken[2] if spoken else rest, name=spoken[1] if spoken else None)

    async def _failures(self, _: str) -> None:
        show_failures(await self._soul.failures())

    async def _why(self, query: str) -> None:
        show_beliefs(await self._soul.why(query))

    async def _forget(self, text: str) -> None:
        shown, self._to_forget = self._to_forget, None
        if not (wanted := text or (shown and shown[0])):
            raise UsageError("Write /forget TEXT, such as /forget my card number.")
        report = await self._soul.forget(wanted, dry_run=True)
        if not text and shown == (wanted, report):
            await self._soul.forget(wanted)
            show("Forgotten.")
            return
        show_report(report)
        if report.erased:
            self._to_forget = wanted, report
            show("\nTo erase this for good, type /forget with nothing after it.")

    async def _history(self, _: str) -> None:
        show_revisions(await self._soul.history(limit=10))

    async def _rewind(self, revision: str) -> None:
        if not re.fullmatch("[0-9]{1,18}", revision):
            raise UsageError("Write /rewind REVISION, with a number from /history.")
        await self._soul.rewind(int(revision))
        show(f"Back at revision {revision}.")

    async def _thoughts(self, _: str) -> None:
        self._transcript.thoughts = not self._transcript.thoughts
        show(f"Thoughts are {'shown' if self._transcript.thoughts else 'hidden'}.")

    async def _help(self, _: str) -> None:
        show_table(["Command", "What it does"], list(HELP.items()))
        show("Ctrl-C stops a reply. To send a message that starts with a slash, double the slash.")

    def _only_id(self) -> str:
        ids = [proposal.id for proposal in self._soul.memory.blocks.proposals]
        ids += [call.id for call in self._soul.mind.calls]
        if len(ids) != 1:
            raise UsageError(f"Add an id: {', '.join(ids)}." if ids else "No proposal is waiting.")
        return ids[0]


def _split(text: str) -> tuple[str, str]:
    """Split text into its first word and the rest."""
    first = re.split(r"\s", text, maxsplit=1)[0]
    return first, text.removeprefix(first).lstrip()
