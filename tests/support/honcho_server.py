"""A loopback server with the routes of Honcho's API that the SDK uses for peers and sessions."""

import json
import re
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

_STAMP = {"created_at": "2030-01-01T00:00:00Z", "workspace_id": "school"}
_ID = "([A-Za-z0-9_-]+)"


class HonchoServer(ThreadingHTTPServer):
    """Keeps `messages` and `chats`. Set `trouble` to "down", "junk" or "hang" to have it fail."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.peers, self.sessions, self.messages, self.chats = {}, set(), [], []
        self.answer, self.trouble = "They like examples.", None
        self.closing = threading.Event()
        self.url = f"http://127.0.0.1:{self.server_port}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def route(self, method, path, body):
        def at(pattern):
            return re.fullmatch(pattern, f"{method} {path.removeprefix('/v3/workspaces')}")

        if at("POST "):
            return _STAMP | body
        if at("POST /school/peers") and re.fullmatch(_ID, body["id"]):
            return _STAMP | self.peers.setdefault(body["id"], body)
        if match := at(f"PUT /school/peers/{_ID}"):
            self.peers[match[1]] |= body
            return _STAMP | self.peers[match[1]]
        if at("POST /school/sessions") and re.fullmatch(_ID, body["id"]):
            self.sessions.add(body["id"])
            return _STAMP | {"id": body["id"], "is_active": True}
        if (match := at(f"POST /school/sessions/{_ID}/messages")) and match[1] in self.sessions:
            added = [message | {"session_id": match[1]} for message in body["messages"]]
            self.messages += added
            return [_STAMP | message | {"id": "m", "token_count": 1} for message in added]
        if (match := at(f"POST /school/peers/{_ID}/chat")) and match[1] in self.peers:
            self.chats.append(body | {"peer": match[1]})
            return {"content": self.answer}
        return None


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        match self.server.trouble:
            case "hang":
                self.server.closing.wait()
            case "down":
                self._send(503, {"detail": "Down for repairs"})
            case "junk":
                self._send(200, ["nonsense"])
            case _:
                reply = self.server.route(self.command, self.path, body)
                self._send(*((404, {"detail": "Not found"}) if reply is None else (200, reply)))

    do_PUT = do_POST

    def _send(self, status, data):
        with suppress(ConnectionError):
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps(data).encode())

    def log_message(self, *_):
        pass
