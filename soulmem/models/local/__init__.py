"""Models that run on this machine."""

from soulmem.models.local.model import LocalModel

__all__ = ["LocalModel"]
