"""`replay`: runs a soul's stored turns again, and reports how they differ."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

import anyio

from soulmem.concurrency import task_group
from soulmem.core.errors import UsageError
from soulmem.core.model import Model, Usage, check_model
from soulmem.core.support.checks import check_count
from soulmem.replay.follow import Follower
from soulmem.replay.judge import Judge
from soulmem.replay.report import ReplayedTurn, ReplayReport
from soulmem.replay.rerun import Replayer
from soulmem.replay.source import Source, open_source, soul_in
from soulmem.replay.stored import Moment, Stored, last_turns
from soulmem.soul.blueprint import Blueprint, configure
from soulmem.soul.deps import deps_for_open_soul
from soulmem.steps.wording import required
from soulmem.store.search.embedders import EmbedderLike
from soulmem.store.soul_store import SoulStore
from soulmem.tools.tool import Function, Tool

_OnTurn = Callable[[ReplayedTurn], None]


async def replay(
    blueprint: Blueprint,
    soul_id: str | None = None,
    *,
    store: Source,
    model: Model | str | None = None,
    last: int | None = None,
    judge: str | None = None,
    judge_model: Model | str | None = None,
    follow: bool = False,
    safe_tools: Iterable[str | Function | Tool] = (),
    concurrency: int = 4,
    progress: Callable[[int, int], object] | None = None,
    embedder: EmbedderLike | None = None,
    deps: object = None,
) -> ReplayReport:
    """Run a soul's stored turns again with this blueprint, and return each beside its replay.

    A turn starts from the mind, the time and the log as they were then. Nothing is stored, and a
    turn that fails does not stop the others. The code of processes runs, but the user's tools do
    not: a call gets the result that the same call had in that turn, or is told it is unavailable.

    Args:
        soul_id: It may be left out where the store or export has only one soul.
        store: An open store, its path or URL, an export, or the path of an export file.
        model: Takes the place of the blueprint's.
        last: Replay only this many of the newest turns.
        judge: A criterion, such as "It is shorter", by which a model compares the two replies.
        judge_model: The judge's model, if that is not the one that replays.
        follow: Have each turn go on from the replay's own mind, one turn at a time.
        safe_tools: The tools that may really run, or their names.
        concurrency: How many turns run at once.
        progress: Is called with the number of finished turns and of all, first with 0.
        embedder: The embedder that the soul searched with, unless the store is open.
        deps: Takes the place of the blueprint's.
    """
    if not isinstance(blueprint, Blueprint):
        raise UsageError(f"replay takes a Blueprint first, not {blueprint!r:.80}.")
    check_count("last", last, optional=True)
    check_count("concurrency", concurrency)
    config = configure(blueprint, model)
    config = replace(config, deps=deps_for_open_soul(config.deps, deps, workers=False))
    judging, safe = _judge(judge, judge_model, config.model), _names(safe_tools)
    async with open_source(store, embedder) as opened:
        soul = SoulStore(opened, await soul_in(opened, soul_id), type(config.blocks))
        revisions = await soul.read(partial(last_turns, last=last))
        total, turns = sum(stored.is_turn for stored in revisions), list[ReplayedTurn]()
        report_progress = progress or (lambda finished, total: None)

        def add(turn: ReplayedTurn) -> None:
            turns.append(turn)
            report_progress(len(turns), total)

        report_progress(0, total)
        replayer = Replayer(config, soul, safe, judging)
        if follow:
            await _in_order(replayer, revisions, add)
        else:
            await _side_by_side(replayer, revisions, add, concurrency)
    turns.sort(key=lambda turn: turn.revision)
    spent = judging.usage if judging else Usage()
    return ReplayReport(config.name, soul.id, tuple(turns), follow, judge, spent)


async def _side_by_side(
    replayer: Replayer, revisions: list[Stored], add: _OnTurn, concurrency: int
) -> None:
    free = anyio.Semaphore(concurrency)

    async def run(stored: Stored, at: Moment) -> None:
        rerun = await replayer.run(stored, at, at.start, stored.inputs)
        add(await replayer.compare(stored, at, rerun))
        free.release()

    async with task_group() as group:
        for stored in (stored for stored in revisions if stored.is_turn):
            await free.acquire()  # A mind is loaded only when its turn can start.
            group.start_soon(run, stored, await replayer.moment(stored))


async def _in_order(replayer: Replayer, revisions: list[Stored], add: _OnTurn) -> None:
    if revisions:
        follower = Follower(replayer, (await replayer.moment(revisions[0])).before)
        for stored in revisions:
            if turn := await follower.take(stored):
                add(turn)


def _judge(
    criterion: str | None, own: Model | str | None, usual: Model | str | None
) -> Judge | None:
    check_model(own)
    if criterion is None and own is not None:
        raise UsageError('A model for the judge needs a criterion, such as judge="It is shorter".')
    if criterion is None:
        return None
    return Judge(required(criterion, "The judge's criterion"), usual if own is None else own)


def _names(tools: Iterable[str | Function | Tool]) -> set[str]:
    if isinstance(tools, str) or not isinstance(tools, Iterable):
        raise UsageError('safe_tools must be a list of tools or names, such as ["get_weather"].')
    named = (tool if isinstance(tool, str | Tool) else Tool(tool) for tool in tools)
    return {tool if isinstance(tool, str) else tool.name for tool in named}
