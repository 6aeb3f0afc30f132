"""Works out what a claimed perception runs on: the mind to start from, and the messages to answer.

That is the newest mind and the perception itself, except for a regenerate, an edit or a merge.
"""

from dataclasses import replace
from itertools import takewhile

from soulmem.soul.config import SoulConfig
from soulmem.soul.errors import NoSuchTurnError
from soulmem.soul.perception import Perception
from soulmem.soul.run.draft import Draft
from soulmem.soul.runtime import undo
from soulmem.store.inbox import FORGOTTEN, Entry
from soulmem.store.soul_tx import RevisionRow, SoulTx


def needs_plan(config: SoulConfig, perception: Perception) -> bool:
    """Return False if `plan` would change nothing, so that a plain turn costs no extra read."""
    if perception.kind == "message":
        return perception.replaces is not None or config.on_new_input == "merge"
    return perception.kind == "regenerate"


def plan(tx: SoulTx, config: SoulConfig, draft: Draft) -> Draft:
    """Given the empty draft of a claimed perception, return the empty draft that is to be run."""
    perception = draft.perception
    if perception.kind == "regenerate":
        undo.check_unmoved(tx, perception.data.get("if_revision"))
        turn = undo.last_turn(tx)
        return _in_place_of(tx, config, turn, stored_inputs(tx, turn))
    if perception.replaces is not None:
        undo.check_unmoved(tx, perception.if_revision)
        return _edit(tx, config, draft, perception.replaces)
    return replace(draft, merged=to_merge(perception, tx.inbox.pending()[1:]))


def to_merge(first: Perception, waiting: list[Entry]) -> tuple[Perception, ...]:
    """Return the waiting messages that one turn can answer with `first`, and those heard between.

    Anything else in the inbox, such as an undo, keeps its place and so ends the merge.
    """

    def joins(entry: Entry) -> bool:
        body = entry.body
        is_new = entry.revision is None and "replaces" not in body
        in_conversation = body.get("conversation") == first.conversation
        return body["kind"] in ("message", "heard") and is_new and in_conversation

    merged = [Perception.from_dict(entry.id, entry.body) for entry in takewhile(joins, waiting)]
    while merged and merged[-1].kind == "heard":
        merged.pop()
    return tuple(merged)


def stored_inputs(tx: SoulTx, turn: RevisionRow) -> list[Perception]:
    """Return the perceptions that a turn took in, oldest first."""
    entries = [entry for id in turn.inputs if (entry := tx.inbox.get(id))]
    if len(entries) < len(turn.inputs):
        raise NoSuchTurnError("That turn's input was not kept. Rewind, and send it again.")
    return [Perception.from_dict(entry.id, entry.body) for entry in entries]


def _edit(tx: SoulTx, config: SoulConfig, draft: Draft, id: str) -> Draft:
    for turn in tx.history.live_turns():
        ids = [*turn.inputs[:-1], turn.detail.get("replaces", turn.inputs[-1])]
        # If a turn was a retry, its first message came in with an earlier turn, which failed.
        if id in ids and not (id == ids[0] and turn.detail.get("again")):
            earlier = stored_inputs(tx, turn)[: ids.index(id)]
            return _in_place_of(tx, config, turn, [*earlier, draft.perception])
    if (entry := tx.inbox.get(id)) and entry.status == "failed":
        return draft  # The message never entered the conversation, so nothing is taken back.
    raise NoSuchTurnError(
        f"The message {id!r} was taken back, so it cannot be edited. Send a new message."
    )


def _in_place_of(
    tx: SoulTx, config: SoulConfig, turn: RevisionRow, inputs: list[Perception]
) -> Draft:
    if not (inputs := [sent for sent in inputs if sent.kind != FORGOTTEN]):
        raise NoSuchTurnError("That turn's input was forgotten. Send a new message.")
    mind = undo.mind_before(tx, config, turn)
    repeat = turn.detail.get("again", False)
    return Draft(inputs[0], mind, mind, repeat, merged=tuple(inputs[1:]), in_place_of=turn.number)
