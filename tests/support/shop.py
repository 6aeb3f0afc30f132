"""A shop whose refunds need approval, for the tests of calls that wait."""

from soulmem import ToolCall
from soulmem.soul import Blueprint, Turn
from soulmem.tools import Tool

REFUND = ToolCall("refund", {"order": 17})


def refund(turn: Turn, order: int) -> str:
    """Pay an order back."""
    turn.deps.append((turn.soul_id, order, turn.call_id))
    return f"Refunded {order}."


def clerk(tool=refund, *, confirm=True, **options):
    """The standard agent with one tool. `deps` is a list of the refunds that were made."""
    return Blueprint("Clerk", tools=[Tool(tool, name="refund", confirm=confirm)], **options)


async def ask_for_refund(soul, model, text="Refund order 17."):
    """Run a turn in which the model calls the tool, and return the call that waits."""
    model.add(REFUND, "I have asked.")
    await soul.send(text)
    return (await soul.pending_calls())[-1]
