"""`soulmem jobs`."""

from soulmem.core.errors import UsageError


async def jobs() -> None:
    """Jobs."""
    raise UsageError("This command is not written yet.")
