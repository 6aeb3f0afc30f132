"""`soulmem worker`."""

from soulmem.core.errors import UsageError


async def worker() -> None:
    """Run turns."""
    raise UsageError("This command is not written yet.")
