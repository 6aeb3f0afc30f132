"""`soulmem serve`."""

from soulmem.core.errors import UsageError


async def serve() -> None:
    """Serve souls over HTTP."""
    raise UsageError("This command is not written yet.")
