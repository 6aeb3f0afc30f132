"""`SoulHistory`: the methods of a `Soul` that read its past, or go back to it."""

from dataclasses import replace
from typing import Any

from soulmem.core.content import Content
from soulmem.core.errors import UsageError
from soulmem.core.support.checks import check_count
from soulmem.soul.base import SoulBase
from soulmem.soul.perception import Kind, Perception
from soulmem.soul.reply import TurnReply
from soulmem.soul.runtime.alternatives import alternatives
from soulmem.soul.stream import ReplyStream
from soulmem.store.failures import FailedTurn
from soulmem.store.history import Revision
from soulmem.store.ids import check_id


class SoulHistory(SoulBase):
    """Going back makes a new revision, and erases nothing.

    `if_revision` is the newest revision that the caller has seen. If anything was said, heard or
    taken back after it, the call raises `ConflictError` and changes nothing.
    """

    async def history(
        self, *, before: int | None = None, limit: int | None = None
    ) -> list[Revision]:
        """Return its revisions, oldest first: all, or the last `limit` below revision `before`."""
        await self._soul.refresh()
        return await self._soul.store.history(self._soul.id, before=before, limit=limit)

    async def rewind(self, revision: int) -> int:
        """Restore the whole mind of an earlier revision as a new one, and return its number."""
        _check_number("rewind", revision, "reply.revision")
        return (await self._submit(self._command("rewind", revision=revision))).revision

    async def undo(self, *, if_revision: int | None = None) -> int:
        """Rewind to before the last message, keeping the approvals and edits made since."""
        return (await self._submit(self._guarded("rewind", if_revision))).revision

    async def regenerate(self, *, if_revision: int | None = None) -> TurnReply:
        """Answer the last message again. If that fails or is cut, the present reply stays."""
        return await self._submit(self._guarded("regenerate", if_revision))

    def stream_regenerate(self, *, if_revision: int | None = None) -> ReplyStream:
        """Like `regenerate`, but stream the reply."""
        return self._stream(self._guarded("regenerate", if_revision), None)

    async def edit(
        self,
        id: str,
        content: Content | Perception,
        *,
        timeout: float | None = None,
        if_revision: int | None = None,
    ) -> TurnReply:
        """Go back to before the message that was sent with `id`, and answer `content` in its place.

        The message keeps its speaker, action and data, and `id` can be used to edit it again. If
        the new turn fails, nothing is taken back.
        """
        return await self._submit(self._edited(id, content, if_revision), None, timeout)

    def stream_edit(
        self,
        id: str,
        content: Content | Perception,
        *,
        timeout: float | None = None,
        if_revision: int | None = None,
    ) -> ReplyStream:
        """Like `edit`, but stream the reply."""
        return self._stream(self._edited(id, content, if_revision), timeout)

    async def alternatives(self) -> list[Revision]:
        """Return the revisions that answered the last message, oldest first. One is `live`."""
        return await self._soul.read(
            lambda tx: [tx.history.revision(row.number) for row in alternatives(tx)]
        )

    async def choose(self, revision: int, *, if_revision: int | None = None) -> int:
        """Bring back one of the `alternatives` with the mind that it left, and call no model.

        Returns the number of the soul's newest revision.
        """
        _check_number("choose", revision, "(await soul.alternatives())[0].number")
        return (await self._submit(self._guarded("choose", if_revision, revision))).revision

    async def failures(self) -> list[FailedTurn]:
        """Return the last 20 turns that raised or timed out, newest last."""
        return await self._soul.read(lambda tx: tx.failures.list())

    async def fork(self, new_id: str, *, revision: int | None = None) -> str:
        """Copy the soul, as it is or was at a revision, without its timers. Returns the new id."""
        await self._soul.fork(new_id, revision, self._now())
        return new_id

    async def export(self) -> dict[str, Any]:
        """Return the whole soul as JSON data, for `store.import_soul`."""
        return await self._soul.store.export_soul(self._soul.id)

    def _guarded(self, kind: Kind, seen: int | None, revision: int | None = None) -> Perception:
        check_count("if_revision", seen, least=0, optional=True)
        return self._command(kind, if_revision=seen, revision=revision)

    def _edited(self, id: str, content: Content | Perception, seen: int | None) -> Perception:
        check_count("if_revision", seen, least=0, optional=True)
        edited = self._perceive(content, replaces=check_id(id, "A message's id"))
        return replace(edited, if_revision=seen)


def _check_number(method: str, revision: object, example: str) -> None:
    if type(revision) is not int:
        raise UsageError(f"{method} takes a number, such as {example}, not {revision!r:.60}.")
