"""Functions and steps as a model's tools, and the loop that runs them."""

from soulmem.tools.loop import use_tools

__all__ = ["use_tools"]
