"""Short ways to fill a log and to script what a summary finds."""

import re
from datetime import UTC, datetime

from soulmem.testing import FakeModel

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


def noting(*facts):
    """A model that gives each (words, subject, text) whose words are in a line, and cites it."""

    def draw(request):
        lines = re.findall(r"(?m)^(\d+)\. (.*)", prompt(request))
        others = [
            {"subject": subject, "text": text, "lines": [int(number)]}
            for number, line in lines
            for words, subject, text in facts
            if words in line
        ]
        return {"others": others}

    return FakeModel(by_step={"draw_facts": [draw] * 200}, auto=True)
