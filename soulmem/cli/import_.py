"""`soulmem import`."""

from soulmem.core.errors import UsageError


async def import_() -> None:
    """Import."""
    raise UsageError("This command is not written yet.")
