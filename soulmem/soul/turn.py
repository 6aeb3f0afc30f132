"""`Turn` and `Transition`, under the path that stored pickles use."""

from soulmem.soul.run.turn import Transition, Turn

__all__ = ["Transition", "Turn"]
