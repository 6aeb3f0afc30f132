"""`soulmem export`."""

from soulmem.core.errors import UsageError


async def export() -> None:
    """Export."""
    raise UsageError("This command is not written yet.")
