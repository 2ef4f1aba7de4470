"""A scripted OpenAI-compatible server on loopback. It bills as a real one does, and can misbehave."""

import json
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "sk-scripted-5f1c9a7e3b"
BYTES_PER_TOKEN = 3


def count_tokens(text):
    return -(-len(text.encode(errors="replace")) // BYTES_PER_TOKEN)


@dataclass
class Answer:
    content: str | list | None = ""
    """Cut at the request's cap, with the finish reason `length`."""
    status: int = 200
    error: dict | None = None
    """The body's `error`. A request that is turned away is not billed; an error with status 200 is."""
    headers: dict = field(default_factory=dict)
    finish_reason: str = "stop"
    usage: dict | str | None = "true"
    """What to report in place of the true usage. None leaves it out."""
    hidden_tokens: int = 0
    """Reasoning that is billed, and shows in `total_tokens` alone."""
    ignore_cap: bool = False
    raw: bytes | None = None
    """The whole body."""
    delay: float = 0
    hold: threading.Event | None = None
    """The answer waits for this."""
    trickle: float = 0
    """Seconds between the body's bytes."""
    hang_up: bool = False
    """Bill the call and close the connection without a word."""


@dataclass
class Request:
    body: dict
    headers: dict
    received_at: float = field(default_factory=time.monotonic)
    tokens: int = 0
    """What it was billed."""

    @property
    def text(self):
        return "\n".join(message["content"] for message in self.body["messages"])

    @property
    def cap(self):
        return self.body.get("max_tokens") or self.body.get("max_completion_tokens")


class ModelServer:
    """`script` is a list of strings or Answers, whose last one repeats, or a function of the Request."""

    def __init__(self, script=("",), *, models_status=200):
        self.script, self.models_status = script, models_status
        self.requests = []
        self.most_at_once = self._at_once = 0
        self._lock, self._closing = threading.Lock(), threading.Event()
        self._http = _Server(("127.0.0.1", 0), _Handler)
        self._http.model = self
        self.url = f"http://127.0.0.1:{self._http.server_port}/v1"
        self.env = {
            "PATCHWALL_MODEL_URL": self.url,
            "PATCHWALL_MODEL": "scripted",
            "PATCHWALL_MODEL_KEY": KEY,
        }

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._closing.set()
        self._http.shutdown()
        self._http.server_close()

    def use(self, monkeypatch):
        for name, value in self.env.items():
            monkeypatch.setenv(name, value)
        return self

    @property
    def tokens(self):
        return sum(request.tokens for request in self.requests)

    def _serve(self, request, handler):
        with self._lock:
            turn = len(self.requests)
            self.requests.append(request)
            self._at_once += 1
            self.most_at_once = max(self.most_at_once, self._at_once)
        try:
            script = self.script
            answer = script(request) if callable(script) else script[min(turn, len(script) - 1)]
            answer = answer if isinstance(answer, Answer) else Answer(answer)
            body = json.dumps(_bill(request, answer)).encode()
            self._closing.wait(answer.delay)
            while answer.hold and not (answer.hold.wait(0.01) or self._closing.is_set()):
                pass
        finally:
            with self._lock:
                self._at_once -= 1
        if not answer.hang_up:
            handler.send(answer, body if answer.raw is None else answer.raw)


def _bill(request, answer):
    if answer.status != 200:
        return {"error": answer.error or {"message": "scripted failure"}}
    content, finish_reason = answer.content, answer.finish_reason
    output = count_tokens(content if isinstance(content, str) else json.dumps(content))
    if request.cap and output > request.cap and not answer.ignore_cap:
        content = content.encode()[: request.cap * BYTES_PER_TOKEN].decode(errors="ignore")
        output, finish_reason = request.cap, "length"
    prompt = count_tokens(request.text) + 4 * len(request.body["messages"])
    request.tokens = prompt + output + answer.hidden_tokens
    if answer.error:
        return {"error": answer.error}
    true_usage = {"prompt_tokens": prompt, "completion_tokens": output, "total_tokens": request.tokens}
    choice = {
        "index": 0,
        "message": {"role": "assistant", "content": content},
        "finish_reason": finish_reason,
    }
    usage = {} if answer.usage is None else {"usage": true_usage if answer.usage == "true" else answer.usage}
    return {"object": "chat.completion", "model": request.body["model"], "choices": [choice], **usage}


class _Server(ThreadingHTTPServer):
    request_queue_size = 128


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        status = self.server.model.models_status if self.path == "/v1/models" else 404
        self.send(Answer(status=status), json.dumps({"data": [{"id": "scripted"}]}).encode())

    def do_POST(self):
        length = int(self.headers["Content-Length"])
        body = self.rfile.read(length)
        if self.path != "/v1/chat/completions":
            self.send(Answer(status=404), b"Not Found")
        elif len(body) == length:  # else the caller was killed while it sent
            self.server.model._serve(Request(json.loads(body), dict(self.headers)), self)

    def send(self, answer, body):
        with suppress(ConnectionError):
            self.send_response(answer.status)
            headers = {"Content-Type": "application/json", "Content-Length": len(body), **answer.headers}
            for name, value in headers.items():
                self.send_header(name, str(value))
            self.end_headers()
            step = 1 if answer.trickle else len(body) or 1
            for start in range(0, len(body), step):
                self.wfile.write(body[start : start + step])
                self.server.model._closing.wait(answer.trickle)

    def log_message(self, *_):
        pass
