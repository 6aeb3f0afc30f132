import os
from contextlib import ExitStack

import pytest

from soulmem import Memory, OpenAIModel, WorkingMemory
from tests.support.wire_server import WireServer


@pytest.fixture
def serve(monkeypatch):
    """`serve(*replies, **model_options)` gives a loopback server and a memory that asks it."""
    for name in [name for name in os.environ if name.startswith(("OPENAI_", "ANTHROPIC_"))]:
        monkeypatch.delenv(name)
    with ExitStack() as servers:

        def serve(*replies, **options):
            server = servers.enter_context(WireServer(*replies))
            model = OpenAIModel("m", base_url=server.base_url, **options)
            return server, WorkingMemory("Bob", [Memory("user", "Hi")], model=model)

        yield serve
