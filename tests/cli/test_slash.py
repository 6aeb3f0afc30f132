from types import SimpleNamespace

import pytest
from prompt_toolkit.completion import CompleteEvent
from prompt_toolkit.document import Document

from soulmem import Block, ChatMemory, WorkingMemory
from soulmem.cli.chat.slash import SlashCompleter

BLOCKS, PROPOSAL = ChatMemory(Block("pet names", edits="approval")).propose("pet names", "Rex")


@pytest.mark.parametrize(
    ("typed", "completed"),
    [
        ("/re", ["/reject", "/regenerate", "/rewind"]),
        ("/set pe", ["/set persona", "/set pet names"]),
        ("/blocks pet n", ["/blocks pet names"]),
        ("/approve ", [f"/approve {PROPOSAL.id}"]),
        ("/set human Sam", []),
        ("/undo ", []),
        ("/nope ", []),
        ("Tell me about pe", []),
    ],
)
def test_completion_offers_only_what_fits_there(typed, completed):
    completer = SlashCompleter(SimpleNamespace(memory=WorkingMemory("Ada", blocks=BLOCKS)))
    found = completer.get_completions(Document(typed), CompleteEvent())
    assert [typed[: len(typed) + c.start_position] + c.text for c in found] == completed
