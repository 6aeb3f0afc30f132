"""Runs a soul's stored turns again with something changed, and compares the replies."""

from soulmem.replay.outcome import Outcome
from soulmem.replay.page import to_html
from soulmem.replay.report import ReplayedTurn, ReplayReport
from soulmem.replay.run import replay

__all__ = ["Outcome", "ReplayReport", "ReplayedTurn", "replay", "to_html"]
