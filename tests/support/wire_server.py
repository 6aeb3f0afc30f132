"""A loopback server that plays scripted replies, and keeps what it was sent.

    with WireServer(completion("Hi")) as server:
        model = OpenAIModel("m", base_url=server.base_url)

Request n gets reply n, and the last one repeats. A reply is a dict, or a function from the
request's body to one: `status`, `headers`, one of `json`, `text` or `sse` (a list of writes), and
`then`: "close" drops the connection in the middle of the body, and "hang" leaves it open.

`pages` maps the paths at which a server describes itself to their JSON. They use up no reply.
"""

import json
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

USAGE = {"prompt_tokens": 9, "completion_tokens": 4}
DONE = "data: [DONE]\n\n"


def completion(content, finish="stop", **message):
    choice = {"message": {"role": "assistant", "content": content, **message}}
    return {"json": {"choices": [choice | {"finish_reason": finish}], "usage": USAGE}}


def event(data):
    return f"data: {json.dumps(data)}\n\n"


def delta(content=None, finish=None, **fields):
    return event({"choices": [{"delta": {"content": content, **fields}, "finish_reason": finish}]})


def streamed(*pieces, finish="stop"):
    usage = event({"choices": [], "usage": USAGE})
    return {"sse": [*map(delta, pieces), delta(finish=finish), usage, DONE]}


def failure(status, message, headers=None, **fields):
    headers = headers or {"retry-after-ms": "1"}
    return {"status": status, "headers": headers, "json": {"error": {"message": message, **fields}}}


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        self.server.connections.add(self)
        self.server.accepted += 1
        with suppress(ConnectionError):  # A client may hang up early.
            super().handle()
        self.server.connections.discard(self)

    def do_POST(self):
        size = int(self.headers["Content-Length"])
        body = self.rfile.read(size)
        if self.path in self.server.pages:
            self._send(self.server.page(self.path))
        elif len(body) == size:
            self._send(self.server.reply_to(json.loads(body), self.headers, self.path))

    def do_GET(self):
        self._send(self.server.page(self.path))

    def _send(self, reply):
        if "sse" in reply:
            kind, pieces = "text/event-stream", reply["sse"]
        elif "json" in reply:
            kind, pieces = "application/json", [json.dumps(reply["json"])]
        else:
            kind, pieces = "text/plain", [reply["text"]]
        self.send_response(reply.get("status", 200))
        headers = {"content-type": kind, "transfer-encoding": "chunked"} | reply.get("headers", {})
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        for piece in filter(None, pieces):  # An empty chunk would end the body.
            data = piece.encode() if isinstance(piece, str) else piece
            self.wfile.write(b"%x\r\n%b\r\n" % (len(data), data))
        if reply.get("then") == "hang":
            self.rfile.read()
        if reply.get("then"):
            self.close_connection = True
        else:
            self.wfile.write(b"0\r\n\r\n")

    def log_message(self, format, *args):
        """Stay quiet."""


class WireServer(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, *replies, pages=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.base_url = f"{self.url}/v1"
        self.replies, self.pages, self.asked = replies, pages or {}, []
        self.bodies, self.headers, self.paths, self.times = [], [], [], []
        self.connections, self.accepted = set(), 0
        self._lock = threading.Lock()

    def reply_to(self, body, headers, path):
        with self._lock:
            reply = self.replies[min(len(self.bodies), len(self.replies) - 1)]
            self.bodies.append(body)
            self.headers.append(headers)
            self.paths.append(path)
            self.times.append(time.monotonic())
        return reply(body) if callable(reply) else reply

    def page(self, path):
        self.asked.append(path)
        page = self.pages.get(path)
        page = page() if callable(page) else page
        return {"json": page} if page else failure(404, "There is no such page.")

    def left_open(self):
        """How many connections remain, once the server has had time to see them close."""
        deadline = time.monotonic() + 20
        while self.connections and time.monotonic() < deadline:
            time.sleep(0.01)
        return len(self.connections)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()
        return self

    def __exit__(self, *exc_info):
        self.shutdown()
        self.server_close()
