"""The types of the events that recall writes and reads."""

from soulmem.store import events

AUDIT = f"{events.NOTE}.audit"
"""What one run of a job did to a soul."""
SUMMARY = "memory.summarized"
"""Marks messages as summarized. It commits with the facts that were drawn from them."""

MESSAGES = (events.USER_MESSAGE, events.AGENT_MESSAGE)
BOOKKEEPING = (AUDIT, SUMMARY, events.TOOL_CALL, events.BLOCK_CHANGED, events.PROPOSAL, "soul")
"""What records the soul's workings, and is nothing that it would recall."""
