"""The commands of `soulmem chat` that take a turn back, or try one again."""

import re

from soulmem.cli.chat.keyboard import Keyboard
from soulmem.cli.chat.sent import last_message, lost_message, send_again
from soulmem.cli.chat.transcript import Transcript
from soulmem.cli.output.terminal import note, show, show_table
from soulmem.core.errors import UsageError
from soulmem.soul import Perception, Soul
from soulmem.store import Revision


class RevisingCommands:
    """Each command is a method that takes the rest of its line.

    After a message whose turn failed and left nothing, they act on that message, because the
    soul's last turn is then the one before it.
    """

    def __init__(self, soul: Soul, transcript: Transcript, keyboard: Keyboard) -> None:
        self._soul, self._transcript, self._keyboard = soul, transcript, keyboard
        self.is_retry_offered = False
        self._dropped: str | None = None

    async def offer_retry(self) -> None:
        """Tell the user, at a terminal, if the last message can be sent again."""
        self.is_retry_offered = bool(await self._lost()) or await self._broke_off()
        if self.is_retry_offered and self._keyboard.is_terminal:
            note("Your last message is not answered. Press Enter to send it again.")

    async def _retry(self, _: str) -> None:
        if not (await self._lost() or await self._broke_off()):
            raise UsageError("The last message did not fail. For another reply, use /regenerate.")
        await self._regenerate("")

    async def _regenerate(self, _: str) -> None:
        if lost := await self._lost():
            await self._transcript.show_reply(send_again(self._soul, lost))
        elif (await self._transcript.show_reply(self._soul.stream_regenerate())).interrupted:
            note("The earlier reply stays.")
        elif self._keyboard.is_terminal and (count := len(await self._soul.alternatives())) > 1:
            note(f"Reply {count} of {count}. /previous brings back the one before.")

    async def _undo(self, _: str) -> None:
        if self.is_retry_offered and (lost := await self._lost()):
            self._dropped = lost.id
            show("Dropped the message that failed.")
        else:
            await self._soul.undo()
            show("Took back the last turn.")

    async def _edit(self, text: str) -> None:
        if (last := await self._lost() or await last_message(self._soul)) is None:
            raise UsageError("There is no message to edit. Send one first.")
        if text:
            await self._transcript.show_reply(
                self._soul.stream_edit(last.replaces or last.id, text)
            )
        elif self._keyboard.is_terminal:
            self._keyboard.suggest(f"/edit {last.text}")
        else:
            raise UsageError("Write /edit TEXT, with the message as it should have been.")

    async def _alternatives(self, _: str) -> None:
        rows = [
            (number, "*" if reply.live else "", reply.said)
            for number, reply in enumerate(await self._replies(), 1)
        ]
        show_table(["Reply", "Chosen", "Text"], rows)

    async def _choose(self, number: str) -> None:
        replies = await self._replies()
        if not (re.fullmatch("[0-9]{1,9}", number) and 1 <= int(number) <= len(replies)):
            raise UsageError(f"Write /choose NUMBER, from 1 to {len(replies)}. See /alternatives.")
        await self._bring_back(replies, int(number) - 1)

    async def _previous(self, _: str) -> None:
        await self._step(-1, "This is the first reply.")

    async def _next(self, _: str) -> None:
        await self._step(1, "This is the last reply. For a new one, use /regenerate.")

    async def _step(self, by: int, at_the_end: str) -> None:
        replies = await self._replies()
        index = [reply.live for reply in replies].index(True) + by
        if not 0 <= index < len(replies):
            raise UsageError(at_the_end)
        await self._bring_back(replies, index)

    async def _bring_back(self, replies: list[Revision], index: int) -> None:
        await self._soul.choose(replies[index].number, if_revision=self._soul.revision)
        self._transcript.show_stored(replies[index])
        if self._keyboard.is_terminal:
            note(f"Reply {index + 1} of {len(replies)}.")

    async def _replies(self) -> list[Revision]:
        if replies := await self._soul.alternatives():
            return replies
        raise UsageError("There is no reply yet. Send a message first.")

    async def _lost(self) -> Perception | None:
        lost = await lost_message(self._soul)
        return None if lost is None or lost.id == self._dropped else lost

    async def _broke_off(self) -> bool:
        """Return True if the last turn failed after it had begun to speak."""
        return any(reply.live and reply.error for reply in await self._soul.alternatives())
