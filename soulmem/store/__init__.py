"""Where souls last: revisions, blocks and the event log, in SQLite or Postgres."""

from soulmem.store.clock import Clock
from soulmem.store.events import Event
from soulmem.store.history import BlockChange, Changes, Revision, StoredStep
from soulmem.store.log import EventLog
from soulmem.store.mind import Mind, Timer
from soulmem.store.souls import SoulInfo
from soulmem.store.store import Store, open_store

__all__ = [
    "BlockChange",
    "Changes",
    "Clock",
    "Event",
    "EventLog",
    "Mind",
    "Revision",
    "SoulInfo",
    "Store",
    "StoredStep",
    "Timer",
    "open_store",
]
