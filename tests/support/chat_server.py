"""An OpenAI-compatible chat endpoint on loopback, which answers or fails as a test tells it to."""

import contextlib
import json
import socket
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

HANG = object()  # never answers
DRIP_BODY = object()  # sends a byte of the body now and then, for ever
DRIP_HEADERS = object()  # the same, before the headers have ended
DROP = object()  # closes the connection without a word


@dataclass(frozen=True)
class Raw:
    status: int
    body: str = ""
    headers: dict = field(default_factory=dict)


@dataclass(frozen=True)
class Received:
    path: str
    authorization: str | None
    body: dict


class ChatServer:
    """Gives its answers in order, then repeats the last.

    An answer is a completion's text, an HTTP status, a `Raw`, one of the constants above, or a
    function from the request's body to any of those.
    """

    def __init__(self, *answers):
        self.answers = list(answers)
        self.requests = []
        self.closing = threading.Event()
        self._lock = threading.Lock()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.owner = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"

    def answer(self, request):
        with self._lock:
            self.requests.append(request)
            answer = self.answers.pop(0) if len(self.answers) > 1 else self.answers[0]
        return answer(request.body) if callable(answer) else answer

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class _Server(ThreadingHTTPServer):
    request_queue_size = 64


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        answer = self.server.owner.answer(Received(self.path, self.headers["Authorization"], body))
        with contextlib.suppress(ConnectionError):  # the client may have given up
            self._send(answer)

    def _send(self, answer):
        closing = self.server.owner.closing
        if answer is HANG:
            closing.wait()
        elif answer in (DRIP_BODY, DRIP_HEADERS):
            self.wfile.write(b"HTTP/1.0 200 OK\r\n" + (b"\r\n" if answer is DRIP_BODY else b"X: "))
            while not closing.wait(0.02):
                self.wfile.write(b" ")
        elif isinstance(answer, str):
            message = {"role": "assistant", "content": answer}
            self._send(Raw(200, json.dumps({"choices": [{"message": message}]})))
        elif isinstance(answer, int):
            self._send(Raw(answer))
        elif answer is not DROP:
            content = answer.body.encode()
            self.send_response(answer.status)
            for name, value in {"Content-Length": str(len(content)), **answer.headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content)

    def log_message(self, *_):
        pass
