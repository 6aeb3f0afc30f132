"""`soulmem delete`."""

from soulmem.core.errors import UsageError


async def delete() -> None:
    """Delete."""
    raise UsageError("This command is not written yet.")
