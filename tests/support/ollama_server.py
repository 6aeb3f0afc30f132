"""A real Ollama on a loopback port, with the tiny model of the llama-server tests."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.support.llama_server import model_file, running
from tests.support.needs import need
from tests.support.postgres import free_port

CONTEXT = 1024


@contextmanager
def ollama_server():
    """Start the server with a model named "smol", and give its address."""
    program, port = need(shutil.which("ollama"), "ollama"), free_port()
    with tempfile.TemporaryDirectory() as home:
        settings = {"OLLAMA_HOST": f"127.0.0.1:{port}", "OLLAMA_CONTEXT_LENGTH": str(CONTEXT)}
        env = os.environ | settings | {"HOME": home, "OLLAMA_MODELS": home, "OLLAMA_NO_CLOUD": "1"}
        recipe = Path(home) / "Modelfile"
        recipe.write_text(
            f"FROM {model_file()}\nPARAMETER num_thread 1\nPARAMETER num_predict 40\n"
        )
        with running([program, "serve"], port, "/api/version", env):
            create = [program, "create", "smol", "-f", recipe]
            subprocess.run(create, env=env, check=True, capture_output=True)
            yield f"http://127.0.0.1:{port}"
