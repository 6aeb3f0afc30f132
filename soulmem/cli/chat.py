"""`soulmem chat`."""

from soulmem.core.errors import UsageError


async def chat() -> None:
    """Talk to a soul."""
    raise UsageError("This command is not written yet.")
