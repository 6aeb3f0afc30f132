"""Souls: mental processes whose turns are transactions."""

from soulmem.soul.agent import daily_summaries, standard_agent
from soulmem.soul.blueprint import Blueprint
from soulmem.soul.errors import TurnTimeoutError
from soulmem.soul.job import Job
from soulmem.soul.jobs.runner import JobReport
from soulmem.soul.perception import Perception
from soulmem.soul.reply import Action, StartOver, TurnReply
from soulmem.soul.run.forgetting import forget_tool
from soulmem.soul.run.turn import Transition, Turn
from soulmem.soul.soul import Soul
from soulmem.soul.stream import ReplyStream
from soulmem.store.mind import PendingCall

__all__ = [
    "Action",
    "Blueprint",
    "Job",
    "JobReport",
    "PendingCall",
    "Perception",
    "ReplyStream",
    "Soul",
    "StartOver",
    "Transition",
    "Turn",
    "TurnReply",
    "TurnTimeoutError",
    "daily_summaries",
    "forget_tool",
    "standard_agent",
]
