"""`soulmem proposals`."""

from soulmem.core.errors import UsageError


async def proposals() -> None:
    """Proposals."""
    raise UsageError("This command is not written yet.")
