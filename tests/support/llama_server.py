"""A real OpenAI-compatible server on a loopback port: llama.cpp, with a tiny model."""

import os
import shutil
import signal
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from http.client import HTTPConnection
from pathlib import Path

from tests.support.needs import need
from tests.support.postgres import free_port

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
CONTEXT = 2048


def model_file():
    """The model as GGUF, fetched and converted on first use."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "soulmem-tests"
    path = cache / "SmolLM2-135M-Instruct-Q8_0.gguf"
    if not path.exists():
        from huggingface_hub import snapshot_download

        from tests.support.llama_gguf import convert

        folder = None
        with suppress(OSError):
            files = ["config.json", "tokenizer*.json", "model.safetensors"]
            folder = snapshot_download(MODEL, allow_patterns=files)
        cache.mkdir(parents=True, exist_ok=True)
        draft = path.with_suffix(f".{os.getpid()}.tmp")
        convert(Path(need(folder, MODEL)), draft)
        draft.replace(path)
    return path


@contextmanager
def llama_server():
    """Start the server, and give its base URL."""
    program = need(shutil.which("llama-server"), "llama-server")
    command = [program, "-m", model_file(), "-c", str(CONTEXT), "-np", "1", "-t", "1"]
    port = free_port()
    command += ["--host", "127.0.0.1", "--port", str(port), "--jinja", "--offline", "--no-webui"]
    with running(command, port, "/health"):
        yield f"http://127.0.0.1:{port}/v1"


@contextmanager
def running(command, port, health_path, env=None):
    """Run a server for the length of the block, which starts once the server answers."""
    with (
        tempfile.TemporaryFile() as log,
        subprocess.Popen(command, stdout=log, stderr=log, env=env, start_new_session=True) as run,
    ):
        try:
            deadline = time.monotonic() + 120
            while not _is_ready(port, health_path):
                if run.poll() is not None or time.monotonic() > deadline:
                    log.seek(0)
                    raise RuntimeError(f"{command[0]} did not start:\n{log.read().decode()}")
                time.sleep(0.1)
            yield
        finally:
            with suppress(ProcessLookupError):  # Ollama runs its model in a child process.
                os.killpg(run.pid, signal.SIGKILL)


def _is_ready(port, path):
    connection = HTTPConnection("127.0.0.1", port, timeout=5)
    try:
        connection.request("GET", path)
        return connection.getresponse().status == 200
    except OSError:
        return False
    finally:
        connection.close()
