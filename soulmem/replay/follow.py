"""`Follower`: replays a conversation in order, each turn on the mind that the last one left."""

from dataclasses import replace

from soulmem.core.frozen import EMPTY
from soulmem.replay.carry import carry
from soulmem.replay.report import ReplayedTurn
from soulmem.replay.rerun import Replayer, Rerun
from soulmem.replay.stored import Moment, Stored
from soulmem.soul.learning import LEARNING
from soulmem.soul.perception import Perception, timer_perception
from soulmem.soul.run.processes import mark_done
from soulmem.soul.runtime.work import RunSubprocess, next_work
from soulmem.store import events
from soulmem.store.background import logger
from soulmem.store.mind import Mind

_NOT_THE_SOULS = (events.USER_MESSAGE, events.USER_ACTION)


class Follower:
    """Takes the stored revisions one by one, starting from `mind`.

    Turns, heard messages and subprocesses are run again. The changes of all other revisions, such
    as edits, approved calls and jobs, are copied.
    """

    def __init__(self, replayer: Replayer, mind: Mind) -> None:
        self._replayer, self._mind = replayer, mind
        self._hidden_events: list[int] = []
        config, head = replayer.config, replayer.soul.head.mind
        known = {*head.reflected, *head.put_off, LEARNING.name}
        new = {n: each for n, each in config.registry.subprocesses.items() if n not in known}
        self._with_new_subprocesses = replace(
            config, registry=replace(config.registry, subprocesses=new)
        )
        self._has_begun = False

    async def take(self, stored: Stored) -> ReplayedTurn | None:
        """Go through one revision. Return the comparison if it is a turn."""
        at = await self._replayer.moment(stored)
        if self._has_begun:
            self._mind = carry(self._mind, at.parent, at.before)
        if stored.is_turn:
            return await self._turn(stored, at)
        if stored.row.kind == "heard" and stored.inputs:
            self._keep(stored, await self._run(stored, at, *stored.inputs))
        elif stored.row.kind == "subprocess":
            ran = at.after.reflected.items() - at.before.reflected.items()
            for name in {name for name, _ in ran} - {LEARNING.name}:  # The log has its facts.
                if name in self._replayer.config.registry.subprocesses:
                    self._hide_the_rest(stored, await self._subprocess(stored, at, name))
        else:
            self._mind = carry(self._mind, at.before, at.after)
        return None

    async def _turn(self, stored: Stored, at: Moment) -> ReplayedTurn:
        if self._has_begun:
            await self._new_subprocesses(stored, at)
        self._has_begun = True
        rerun = await self._run(stored, at, *map(self._with_own_timer, stored.inputs))
        turn = await self._replayer.compare(stored, at, rerun)
        if (stored.was_stopped or stored.revision.error) and not turn.changed:
            self._mind = carry(self._mind, at.before, at.after)  # It ends where it did then.
        else:
            self._keep(stored, rerun)
        return turn

    async def _new_subprocesses(self, stored: Stored, at: Moment) -> None:
        """Run the due subprocesses that the stored soul never had, so no revision calls for."""
        while True:
            mind = replace(self._mind, timers=(), put_off=EMPTY)
            work = next_work(self._with_new_subprocesses, mind, (), at.started)
            if not isinstance(work, RunSubprocess):
                return
            await self._subprocess(stored, at, work.name)

    async def _subprocess(self, stored: Stored, at: Moment, name: str) -> Rerun:
        perception = Perception(kind="subprocess", action=name, time=at.started)
        rerun = await self._run(stored, at, perception)
        if error := rerun.draft.error:
            logger.warning("Subprocess %r failed in the replay.", name, exc_info=error)
        self._mind = mark_done(self._mind, perception) if error else rerun.draft.mind
        return rerun

    async def _run(self, stored: Stored, at: Moment, *inputs: Perception) -> Rerun:
        return await self._replayer.run(stored, at, self._mind, inputs, self._hidden_events)

    def _with_own_timer(self, perception: Perception) -> Perception:
        """Have a stored timer fire the replay's own. If it has set none, nothing will run."""
        timers = self._mind.timers if perception.kind == "timer" else ()
        # A key that was not chosen is random, so the timer that is due next stands in for it.
        due = sorted((t for t in timers if t.due <= perception.time), key=lambda timer: timer.due)
        if own := [timer for timer in timers if timer.key == perception.action] or due:
            fired = timer_perception(own[0], perception.time)
            return replace(fired, conversation=perception.conversation)
        return perception

    def _keep(self, stored: Stored, rerun: Rerun) -> None:
        """Go on from a run. Of one that failed, only the message is kept."""
        draft = rerun.draft
        if draft.error is None:
            self._mind = draft.mind
        else:
            self._mind = mark_done(self._mind, draft.perception)
            if draft.integrated is not None:
                self._mind = replace(self._mind, memory=self._mind.memory.replace(draft.integrated))
        self._hide_the_rest(stored, rerun)

    def _hide_the_rest(self, stored: Stored, rerun: Rerun) -> None:
        """Keep later turns from recalling what the soul did then, but did not do in the replay."""
        done = {(entry.type, entry.text) for entry in rerun.draft.entries}
        self._hidden_events += [
            event.id
            for event in stored.revision.events
            if event.text and event.type not in _NOT_THE_SOULS
            if (event.type, event.text) not in done
        ]
