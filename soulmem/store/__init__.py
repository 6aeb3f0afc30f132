"""Stores souls: their revisions, blocks and the event log, in SQLite or Postgres."""

from soulmem.models.embeddings import OpenAIEmbedder
from soulmem.models.local.embedder import LocalEmbedder
from soulmem.store.clock import Clock
from soulmem.store.events import SAID, Event
from soulmem.store.failures import FailedTurn
from soulmem.store.forget.report import Erased, ForgetReport
from soulmem.store.git import GitMirror
from soulmem.store.history import BlockChange, Changes, Revision, StoredStep
from soulmem.store.knowledge import KnowledgeBase, Match
from soulmem.store.ledger.calls import ModelCall
from soulmem.store.ledger.prices import Cost
from soulmem.store.log import EventLog
from soulmem.store.mind import Mind, Timer
from soulmem.store.search.embedders import Embedder, EmbedderLike
from soulmem.store.search.filters import Filters
from soulmem.store.search.listing import Conversation, Statistics
from soulmem.store.search.ranking import Hit
from soulmem.store.search.subscription import Subscription
from soulmem.store.souls import SoulInfo
from soulmem.store.store import Store, open_store

__all__ = [
    "SAID",
    "BlockChange",
    "Changes",
    "Clock",
    "Conversation",
    "Cost",
    "Embedder",
    "EmbedderLike",
    "Erased",
    "Event",
    "EventLog",
    "FailedTurn",
    "Filters",
    "ForgetReport",
    "GitMirror",
    "Hit",
    "KnowledgeBase",
    "LocalEmbedder",
    "Match",
    "Mind",
    "ModelCall",
    "OpenAIEmbedder",
    "Revision",
    "SoulInfo",
    "Statistics",
    "Store",
    "StoredStep",
    "Subscription",
    "Timer",
    "open_store",
]
