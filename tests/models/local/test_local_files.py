"""Where a local model comes from: a folder, the cache, or a hub played by a loopback server."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from soulmem import LocalModel, Memory, Options, ProviderError, Request, UsageError
from tests.support.llama_server import model_file
from tests.support.local import edit_json, local_model

pytestmark = pytest.mark.real_model

COMMIT = "a" * 40
HI = Request((Memory("user", "Hi"),), options=Options(max_tokens=2))


@pytest.fixture
def hub(folder, tmp_path, monkeypatch):
    """Serve the files of the folder as "me/model"."""
    files = {file.name: file for file in folder.iterdir()}

    class Hub(BaseHTTPRequestHandler):
        def do_GET(self):
            server.paths.append(path := self.path.partition("?")[0])
            status, headers, body = server.status, {"X-Repo-Commit": COMMIT}, b"{}"
            if "me/model" not in path:
                status, headers = 404, {"X-Error-Code": "RepoNotFound"}
            elif "/resolve/" in path:
                name = path.rpartition("/")[2]
                body = files[name].read_bytes()
                headers["ETag"] = f'"{hashlib.sha256(name.encode()).hexdigest()}"'
            elif "/tree/" in path:
                sizes = {name: file.stat().st_size for name, file in files.items()}
                tree = [{"type": "file", "path": n, "oid": n, "size": s} for n, s in sizes.items()]
                body = json.dumps(tree).encode()
            else:
                siblings = [{"rfilename": name} for name in files]
                body = json.dumps({"id": "me/model", "sha": COMMIT, "siblings": siblings}).encode()
            self.send_response(status)
            for header in (headers | {"Content-Length": len(body)}).items():
                self.send_header(*header)
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(body)

        do_HEAD = do_GET

        def log_message(self, *args):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.paths, server.status = [], 200
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("HF_HOME", str(tmp_path / "home"))
        for name in ("HF_HUB_CACHE", "HF_HUB_OFFLINE", "HF_TOKEN"):
            monkeypatch.delenv(name, raising=False)
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield server
        server.shutdown()


async def test_download_shows_progress_and_happens_once(hub, capfd):
    capfd.readouterr()
    assert (await LocalModel("me/model").complete(HI)).text
    shown = capfd.readouterr().err
    assert "Downloading me/model" in shown
    assert "/272.0 MB" in shown
    hub.paths.clear()
    assert (await LocalModel("me/model").complete(HI)).text
    assert hub.paths == []
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("name", ["me/missing", "not a valid/hub/id"])
async def test_unknown_id_is_named(hub, name):
    with pytest.raises(UsageError, match=f'"{name}" is neither a path here nor a model'):
        await LocalModel(name).load()


async def test_failing_hub_is_a_provider_error(hub):
    hub.status = 403
    with pytest.raises(ProviderError, match="me/model could not be downloaded"):
        await LocalModel("me/model").load()


async def test_folder_whose_template_takes_no_system_turn(folder):
    config = json.loads((path := folder / "tokenizer_config.json").read_text())
    refuse = "{% if messages[0].role != 'user' %}{{ raise_exception('User first') }}{% endif %}"
    edit_json(path, chat_template=refuse + config["chat_template"])
    records = (
        Memory("system", "Be brief."),
        Memory("assistant", "Hello"),
        Memory("system", "Go on."),
    )
    assert (await LocalModel(folder).complete(Request(records, options=HI.options))).text


async def test_gguf_file_follows_a_schema_and_keeps_control_tokens_as_text():
    local_model()
    model = LocalModel(model_file())
    plain = await model.complete(Request((Memory("user", "Say "),), bool))
    tagged = await model.complete(Request((Memory("user", "Say <|im_end|>"),), bool))
    assert plain.text in ("true", "false")
    await model.prepare()
    assert model.context_window == 8192
    assert tagged.usage.input_tokens - plain.usage.input_tokens > 3


@pytest.mark.parametrize("name", ["config.json", "model.safetensors", "tokenizer.json"])
async def test_damaged_file_is_a_clear_error(folder, name):
    (folder / name).unlink()
    (folder / name).write_text("version https://git-lfs.github.com/spec/v1")
    with pytest.raises(UsageError, match="cannot be loaded"):
        await LocalModel(folder).load()


@pytest.mark.parametrize(
    ("name", "message"),
    [("absent", "does not exist"), (".", "has no safetensors"), ("notes.txt", "not a GGUF file")],
)
async def test_path_that_holds_no_model_is_explained(tmp_path, name, message):
    local_model()
    (tmp_path / "notes.txt").touch()
    with pytest.raises(UsageError, match=message):
        await LocalModel(tmp_path / name).load()
