"""The standard cognitive steps."""

from soulmem.steps.compact import compact
from soulmem.steps.decide import decision
from soulmem.steps.dialog import external_dialog, instruction, internal_monologue
from soulmem.steps.forks import best_of
from soulmem.steps.notes import conversation_notes, summarize, user_notes
from soulmem.steps.prefix import StripPrefix
from soulmem.steps.typed import brainstorm, extract, mental_query

__all__ = [
    "StripPrefix",
    "best_of",
    "brainstorm",
    "compact",
    "conversation_notes",
    "decision",
    "external_dialog",
    "extract",
    "instruction",
    "internal_monologue",
    "mental_query",
    "summarize",
    "user_notes",
]
