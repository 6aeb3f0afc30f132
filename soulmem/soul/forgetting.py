"""The methods of a `Soul` that say why it thinks something, and that make it forget."""

from collections.abc import Iterable

from soulmem.recall import forgetting
from soulmem.recall.beliefs import Belief, beliefs
from soulmem.soul.base import SoulBase
from soulmem.store.forget.plan import Wish
from soulmem.store.forget.report import ForgetReport


class SoulForgetting(SoulBase):
    """Neither method calls a model, or waits for a running turn."""

    async def why(self, query: str = "") -> list[Belief]:
        """Return the lines of blocks, facts, notes and summaries that match, with their sources.

        The best match comes first. With no query, all are returned.
        """
        return await self._soul.read(lambda tx: beliefs(tx, query))

    async def forget(
        self,
        text: str | None = None,
        *,
        events: Iterable[int] | None = None,
        dry_run: bool = False,
        force: bool = False,
    ) -> ForgetReport:
        """Erase the messages that hold a text, or some `events`, and all that came of them.

        They go from the whole history, and no rewind brings them back. With `dry_run`, this only
        reports what would go. Text that is empty, or is in nearly every message, raises
        `UsageError` unless you `force` it. A turn that is running starts again without the text.
        """
        return await carry_out_wish(self, forgetting.wish_for(text, events, force=force), dry_run)


async def carry_out_wish(soul: SoulBase, wish: Wish, dry_run: bool) -> ForgetReport:
    """Forget what a wish names, and start to make the summaries again."""
    soul._check_open()
    is_valid = soul._config.registry.accepts_state
    report = await forgetting.forget(soul._soul, wish, is_valid, dry_run=dry_run)
    if report.revision is not None:
        await soul._runtime.wake()
    return report
