"""The path by which stored pickles name these classes."""

from soulmem.soul.run.turn import Transition, Turn

__all__ = ["Transition", "Turn"]
