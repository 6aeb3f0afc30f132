"""The default process, and the background work that goes with it."""

from soulmem.soul.agent.standard import daily_summaries, pass_on_to_honcho, standard_agent

__all__ = ["daily_summaries", "pass_on_to_honcho", "standard_agent"]
