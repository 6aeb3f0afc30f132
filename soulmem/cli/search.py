"""`soulmem search`."""

from soulmem.core.errors import UsageError


async def search() -> None:
    """Search."""
    raise UsageError("This command is not written yet.")
