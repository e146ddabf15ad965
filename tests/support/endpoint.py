"""An OpenAI-compatible endpoint on loopback that replays a script and keeps what it was sent."""

import json
import re
import socket
import threading
import zlib
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Raw:
    status: int
    body: object
    headers: dict = field(default_factory=dict)


@dataclass
class Request:
    path: str
    headers: dict
    body: dict

    @property
    def prompt(self):
        return self.body["messages"][-1]["content"]

    @property
    def role(self):
        if "input" in self.body:
            return "embed"
        system = self.body["messages"][0]["content"]
        signs = {
            '"ruling"': "judge",
            '"is_stated"': "opinion",
            '"entities"': "entities",
            '"description":{': "describe",
            '"searches"': "plan",
            '"citations"': "write",
            '"verdicts"': "review",
            '"query"': "rewrite",
            '"ready"': "ready",
        }
        return next(role for sign, role in signs.items() if sign in system)

    def label_of(self, text):
        passages = re.findall(r'<passage id="(\w+)" .*?">(.*?)</passage>', self.prompt, re.DOTALL)
        return next(label for label, passage in passages if text in passage)


def completion(content, finish="stop", prompt_tokens=5000, **message):
    choice = {"index": 0, "finish_reason": finish, "message": {"role": "assistant", "content": content, **message}}
    usage = {"prompt_tokens": prompt_tokens, "completion_tokens": 20, "total_tokens": prompt_tokens + 20}
    return Raw(200, {"id": "1", "object": "chat.completion", "model": "m", "choices": [choice], "usage": usage})


def refusal(status, message, **headers):
    return Raw(status, {"error": {"message": message, "type": "invalid_request_error"}}, headers)


def approve_all(request):
    numbers = re.findall(r"^Claim (\d+):", request.prompt, re.MULTILINE)
    return {"verdicts": [{"claim": int(n), "verdict": "supported"} for n in numbers], "unanswered": []}


def hashed_words(request):
    data = []
    for index, text in enumerate(request.body["input"]):
        vector = [0.01] * 64
        for word in re.findall(r"\w+", text.lower()):
            vector[zlib.crc32(word.encode()) % 64] += 1
        data.append({"object": "embedding", "index": index, "embedding": vector})
    return Raw(200, {"object": "list", "model": "m", "data": data[::-1]})  # out of order, as servers may reply


def unused_url():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return f"http://127.0.0.1:{listener.getsockname()[1]}"


class Endpoint:
    """`script[role]` is a list of replies, whose last one repeats: text, JSON, a Raw, or a function of the request."""

    def __init__(self):
        self.script = {"plan": [{"questions": [], "searches": []}], "review": [approve_all], "embed": [hashed_words]}
        self.requests = defaultdict(list)
        self.closing = threading.Event()
        endpoint = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                reply = endpoint._reply(Request(self.path, {k.lower(): v for k, v in self.headers.items()}, body))
                is_page = isinstance(reply.body, str)
                payload = (reply.body if is_page else json.dumps(reply.body)).encode()
                self.send_response(reply.status)
                self.send_header("Content-Type", "text/html" if is_page else "application/json")
                self.send_header("Content-Length", str(len(payload)))
                for name, value in reply.headers.items():
                    self.send_header(name.replace("_", "-"), value)
                self.end_headers()
                with suppress(ConnectionError):  # the client may have timed out
                    self.wfile.write(payload)

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"

    def _reply(self, request):
        self.requests[request.role].append(request)
        queue = self.script[request.role]
        reply = queue.pop(0) if len(queue) > 1 else queue[0]
        reply = reply(request) if callable(reply) else reply
        if isinstance(reply, Raw):
            return reply
        return completion(reply if isinstance(reply, str) else json.dumps(reply))

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()


def use_remote_embeddings(home, endpoint, model="remote-a", more=""):
    (home / "citewell.toml").write_text(
        f'[embeddings]\nmodel = "{model}"\nbase_url = "{endpoint.url}"\nbatch_size = 2\n{more}'
    )


def embedded(endpoint):
    return sorted(text for request in endpoint.requests["embed"] for text in request.body["input"])
