"""`soulmem history`."""

from soulmem.core.errors import UsageError


async def history() -> None:
    """History."""
    raise UsageError("This command is not written yet.")
