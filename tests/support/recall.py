"""Short ways to fill a log and to script what a summary finds."""

from datetime import UTC, datetime

USER = "conversation.user.message"
AGENT = "conversation.agent.message"


def on(day, hour=9):
    """A time in January 2030."""
    return datetime(2030, 1, day, hour, tzinfo=UTC)


def found(subject, text, *lines, kind="others"):
    """A summary's reply that holds one fact."""
    return {kind: [{"subject": subject, "text": text, "lines": list(lines)}]}


def prompt(request):
    return "\n".join(message.text for message in request.messages)
