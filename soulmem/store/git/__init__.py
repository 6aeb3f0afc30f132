"""Mirrors a soul's blocks to a git repository."""

from soulmem.store.git.mirror import GitMirror

__all__ = ["GitMirror"]
