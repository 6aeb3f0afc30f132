"""Remembering more than a context holds: summaries, memory tools and insights about the user."""

from soulmem.recall.beliefs import Belief
from soulmem.recall.facts import Fact
from soulmem.recall.honcho import HonchoInsights
from soulmem.recall.insights import create_query_honcho
from soulmem.recall.knowledge import recall_knowledge, search_values
from soulmem.recall.relevant import recall_relevant
from soulmem.recall.summaries import DailySummaries
from soulmem.recall.tools import create_memory_tools
from soulmem.recall.writing import commit_outbox

__all__ = [
    "Belief",
    "DailySummaries",
    "Fact",
    "HonchoInsights",
    "commit_outbox",
    "create_memory_tools",
    "create_query_honcho",
    "recall_knowledge",
    "recall_relevant",
    "search_values",
]
