import os
import re
from contextlib import ExitStack

import pytest

from soulmem import AnthropicModel, Memory, OpenAIModel, WorkingMemory
from soulmem.models import model_from_name
from tests.support.wire_server import WireServer

OLLAMA_PAGES = {"/api/version": {"version": "0.24.0"}, "/api/show": {"capabilities": ["tools"]}}
OLLAMA_PAGES |= {"/api/ps": {"models": [{"name": "m:latest", "context_length": 4096}]}}


@pytest.fixture
def serve(monkeypatch):
    """`serve(*replies, **model_options)` gives a loopback server and a memory that asks it.

    `format` is "chat", "responses", "messages" or "ollama". `name` is the model's.
    """
    for name in list(os.environ):
        if re.fullmatch(r"(OPENAI|ANTHROPIC|AZURE|OLLAMA)_.*|.*_(API_KEY|BASE_URL)", name):
            monkeypatch.delenv(name)
    with ExitStack() as servers:

        def serve(*replies, format="chat", name="m", pages=None, **options):
            pages = (OLLAMA_PAGES if format == "ollama" else {}) | (pages or {})
            server = servers.enter_context(WireServer(*replies, pages=pages))
            if format == "messages":
                model = AnthropicModel(name, base_url=server.url, **options)
            elif format == "ollama" and not options:
                monkeypatch.setenv("OLLAMA_HOST", server.url)
                model = model_from_name(f"ollama/{name}")
            else:
                options |= {"api": format} if format == "responses" else {}
                model = OpenAIModel(name, base_url=server.base_url, **options)
            return server, WorkingMemory("Bob", [Memory("user", "Hi")], model=model)

        yield serve
