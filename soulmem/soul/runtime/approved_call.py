"""Carries out a decision on a tool call, before the turn in which the soul responds to it.

The outcome is a revision of its own, so a failed, undone or regenerated reply neither loses it nor
runs the call again. The ledger is written before the call starts, which is how the next attempt
after a crash knows not to run it.
"""

import json
import time
from collections.abc import Awaitable, Callable
from dataclasses import replace

from soulmem.core.content import ToolCall
from soulmem.core.errors import UsageError
from soulmem.core.memory import Memory, Role
from soulmem.core.outbox import LogEntry
from soulmem.core.working_memory import WorkingMemory
from soulmem.soul.config import SoulConfig
from soulmem.soul.perception import Perception
from soulmem.soul.process import Process
from soulmem.soul.reply import Listener, Output
from soulmem.soul.run.draft import Draft
from soulmem.soul.run.tools import UNKNOWN
from soulmem.soul.run.turn import Turn
from soulmem.soul.runtime.claim import Claim
from soulmem.soul.runtime.commit import check_claim, store_draft
from soulmem.soul.runtime.decisions import CallConflictError, find_open_call
from soulmem.soul.runtime.meter import TurnMeter
from soulmem.store import events
from soulmem.store.confirmed_calls import CallRun
from soulmem.store.soul_store import SoulStore
from soulmem.store.soul_tx import SoulTx
from soulmem.tools.bound import bind_tool
from soulmem.tools.calls import REJECTED, asking_gate, ended_call
from soulmem.tools.progress import ToolStarted
from soulmem.tools.result import Result
from soulmem.tools.tool import as_tools
from soulmem.tools.toolbox import MAX_RESULT_CHARS, Toolbox


async def carry_out(
    config: SoulConfig,
    soul: SoulStore,
    meter: TurnMeter,
    claim: Claim,
    listener: Listener | None,
    run: Callable[[Draft, Process], Awaitable[Draft]],
) -> Draft:
    """Run or reject the call, commit that, and return an empty draft for the turn that follows.

    `run` runs one function on an empty draft. The `output` of the draft that is returned is what
    the tool said and emitted, which the turn that follows delivers first.
    """
    decision = Perception.from_dict(claim.entry.id, claim.entry.body)
    work = _Decision(config, soul, claim, decision, listener)
    output: Output = ()
    if await soul.commit(work.store_unless_it_must_run):
        empty = Draft(work.perception, soul.head.mind, soul.head.mind)
        draft = await run(empty, Process(work.call.name, work.run_tool))
        if work.has_started:
            await meter.commit(lambda tx: work.store_run(tx, draft))
        if draft.error:
            raise draft.error
        output = draft.output
    return Draft(decision, soul.head.mind, soul.head.mind, output=output)


class _Decision:
    def __init__(
        self,
        config: SoulConfig,
        soul: SoulStore,
        claim: Claim,
        decision: Perception,
        listener: Listener | None,
    ) -> None:
        self._config, self._soul, self._claim, self._listener = config, soul, claim, listener
        self.perception = replace(decision, kind="call")
        self._id: str = decision.data["call"]
        self._approved = decision.action == "approve"
        self.call = ToolCall(decision.data["name"], decision.data["arguments"])
        self.has_started = False
        self._result = UNKNOWN

    def store_unless_it_must_run(self, tx: SoulTx) -> bool:
        """Store any outcome that needs no run of the tool. Return True if it has to run."""
        check_claim(tx, self._claim)
        id, data = self.perception.id, self.perception.data
        stored = {row.detail.get("perception") for row in tx.history.since(data["seen"])}
        if id in stored:
            return False  # An earlier attempt died after it had stored the outcome.
        if (run := tx.calls.get(self._id)) and run.decision == id:
            self._store_result(tx, UNKNOWN)  # An earlier attempt died during the call.
            return False
        if run and run.decision in stored:  # As after a double click, if the outcome is unknown.
            raise CallConflictError(f"Call {self._id} has just been run by another approval.")
        find_open_call(tx, self._id, approving=self._approved, again=data.get("again", False))
        if not self._approved:
            self._store_result(tx, replace(UNKNOWN, status="failed") if run else REJECTED)
        return self._approved

    async def run_tool(self, memory: WorkingMemory, turn: Turn) -> WorkingMemory:
        """Run the call, as the function of a process."""
        call = self.call
        tools = [tool for tool in as_tools(self._config.tools) if tool.name == call.name]
        if not tools:
            raise UsageError(
                f'{self._config.name} has no tool "{call.name}", so the call is still waiting. '
                "Approve it in a program whose blueprint has that tool, or reject it."
            )
        approved = bind_tool(replace(tools[0], confirm=False))
        toolbox = Toolbox([approved], [turn], asking_gate(lambda _: True))
        await self._soul.write(self._mark_started)
        self.has_started, start = True, time.perf_counter()
        if self._listener:
            self._listener.report(ToolStarted(call.id, call.name, call.arguments))
        memory, result = await toolbox.run(memory, call, self._id)
        if result.status == "unknown":
            result = replace(result, suggestion=UNKNOWN.suggestion)
        self._result, records = result, self._records(result)
        if self._listener:
            self._listener.report(ended_call(call, result, records[-1], start))
        return memory.concat(records)

    def store_run(self, tx: SoulTx, draft: Draft) -> None:
        """Store what `run_tool` did. If the run was cut short, only the result is kept.

        So it is if the soul has forgotten something meanwhile, perhaps by this very call.
        """
        entry = check_claim(tx, self._claim)
        if has_forgotten := tx.history.forgot_since(self._claim.head.revision):
            self.call = replace(self.call, arguments=entry.body["data"]["arguments"])
        if draft.error or has_forgotten:
            return self._store_result(tx, self._result)
        unspoken = tuple(entry for entry in draft.entries if entry.type not in events.SAID)
        return self._store(tx, replace(draft, entries=unspoken), self._result)

    def _mark_started(self, tx: SoulTx) -> None:
        check_claim(tx, self._claim)
        tx.calls.put(self._id, CallRun("started", self.perception.id))

    def _store_result(self, tx: SoulTx, result: Result) -> None:
        start = tx.head.mind
        mind = replace(start, memory=start.memory.concat(self._records(result)))
        self._store(tx, Draft(self.perception, start, mind, process=self.call.name), result)

    def _store(self, tx: SoulTx, draft: Draft, result: Result) -> None:
        is_unknown = result.status == "unknown"
        if self._approved:
            run = CallRun("unknown" if is_unknown else "finished", self.perception.id)
            tx.calls.put(self._id, run)
        calls = tuple(call for call in draft.mind.calls if is_unknown or call.id != self._id)
        entries = (self._entry(result), *draft.entries)
        mind = replace(draft.mind, calls=calls)
        store_draft(tx, self._config, replace(draft, mind=mind, entries=entries))

    def _entry(self, result: Result) -> LogEntry:
        data: dict[str, object] = {"call": self._id, "arguments": self.call.arguments}
        reason = self.perception.data.get("reason")
        data |= {"status": result.status} if self._approved else {"reason": reason}
        type = events.CALL_APPROVED if self._approved else events.CALL_REJECTED
        return LogEntry(type, self.call.name, source=self.perception.name or "", data=data)

    def _records(self, result: Result) -> list[Memory]:
        """Return a note on the decision, then the call and its result as the model knows them."""
        verb = "approved" if self._approved else "rejected"
        note = f"A person has {verb} the call of {self.call.name} that was waiting."
        if reason := self.perception.data.get("reason"):
            note += f" The reason: {json.dumps(reason, ensure_ascii=False)}"
        records = [
            Memory(Role.SYSTEM, note, step="decision_on_call"),
            Memory(Role.ASSISTANT, "", tool_calls=[self.call], step="use_tools"),
            result.to_record(self.call, MAX_RESULT_CHARS),
        ]
        # A commit runs outside the turn, where records would get the system's time.
        return [record.replace(timestamp=self._config.clock.now()) for record in records]
