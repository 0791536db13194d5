"""A stand-in for the model APIs, so that the real CLIs run offline. It runs in threads of its own.

Markers in the newest prompt script the turn. With none, the answer is `echo: <the prompt>`.

    [[bash:COMMAND]]       call the shell tool; calls are made in order, one per request
    [[tool:NAME {json}]]   call any tool; Codex finds an MCP tool as NAMESPACE/NAME
    [[js:CODE]]            call Codex's `exec`, through which its newer models call the other tools
    [[loop]]               repeat the calls for ever
    [[say:TEXT]]           the closing text
    [[stop:REASON]]        Claude's `stop_reason` for the closing text, such as `refusal`
    [[slow:SECONDS]]       stall the closing text
    [[wait:NAME]]          stall the next call, or the closing text, until `release(NAME)`
    [[error:STATUS]]       refuse the request; with ` xN`, only the first N times
    [[message:TEXT]]       the refusal's message
    [[kind:TEXT]]          the refusal's `type`
    [[resets:SECONDS]]     the refusal is a usage limit that resets at this Unix time
    [[header:NAME=VALUE]]  add a header to the response

`model.script = function` overrides them. The function is given each `Request` and returns markers
to use in place of the prompt's, a `Reply`, or None to leave the choice to the prompt.

Each request costs `INPUT_TOKENS`, or with `model.cache = PromptCache()` what its size and that say.
"""

import itertools
import json
import re
import threading
import time
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.cache import Tokens

INPUT_TOKENS = 100
OUTPUT_TOKENS = 10
FLAT = Tokens(INPUT_TOKENS, 0, 0)

_MARKER = re.compile(r"\[\[([a-z]+):?(.*?)\]\](?!\])", re.DOTALL)
_CONTEXT = ("<system-reminder>", "<environment_context>", "<turn_aborted>", "# AGENTS.md")
_CONTEXT += ("Tool loaded.",)
_ERROR_KINDS = {401: "authentication_error", 429: "rate_limit_error", 529: "overloaded_error"}
_serial = itertools.count(1)


@dataclass
class Request:
    api: str
    """The CLI that it came from: `claude`, `codex`, `opencode` or `gemini`."""
    at: float
    """`time.monotonic()` on arrival."""
    headers: dict
    body: dict
    system: str = ""
    prompts: list = field(default_factory=list)
    """Every prompt in the conversation, oldest first."""
    results: list = field(default_factory=list)
    """What the tools have returned since the newest prompt."""
    status: int = 200
    tokens: Tokens = FLAT
    input_tokens: int = 0
    output_tokens: int = 0
    """As far as the response has reported them."""

    @property
    def prompt(self):
        return self.prompts[-1] if self.prompts else ""

    @property
    def step(self):
        return len(self.results)

    @property
    def model(self):
        return self.body["model"]

    @property
    def auth(self):
        names = ("authorization", "x-api-key", "x-goog-api-key")
        return next(filter(None, map(self.headers.get, names)), "")

    @property
    def agent(self):
        return re.findall(r"You are (\S+)\. Your output directory", self.system)[-1]

    def hear(self, text):
        if "rules/role.md" in text[:600] or text.startswith(
            ("<instructions>", "<session_context>")
        ):
            self.system += f"\n{text}"
        elif not text.lstrip().startswith(_CONTEXT):
            self.prompts.append(text)
            self.results = []


@dataclass
class Reply:
    text: str = ""
    bash: str | None = None
    js: str | None = None
    stop: str = "end_turn"
    tool: str | None = None
    input: dict = field(default_factory=dict)
    wait: str | None = None
    slow: float = 0
    status: int = 200
    """With anything but 200, `text` is the error's message."""
    kind: str | None = None
    resets: int | None = None
    headers: dict = field(default_factory=dict)


def _follow(script, step, times_seen):
    markers = _MARKER.findall(script)
    named = dict(markers)
    headers = dict(value.split("=", 1) for name, value in markers if name == "header")
    status, _, limit = named.get("error", "").partition(" x")
    if status and times_seen <= int(limit or times_seen):
        return Reply(
            named.get("message", "refused by the stand-in"),
            status=int(status),
            kind=named.get("kind"),
            resets=int(named["resets"]) if "resets" in named else None,
            headers=headers,
        )
    calls, gate = [], None
    for name, value in markers:
        if name == "wait":
            gate = value
        elif name in ("bash", "js"):
            calls.append(Reply(**{name: value}, wait=gate, headers=headers))
            gate = None
        elif name == "tool":
            tool, _, arguments = value.partition(" ")
            arguments = json.loads(arguments or "{}")
            calls.append(Reply(tool=tool, input=arguments, wait=gate, headers=headers))
            gate = None
    if calls and ("loop" in named or step < len(calls)):
        return calls[step % len(calls)]
    text = named.get("say", f"echo: {script[:200]}")
    slow, stop = float(named.get("slow", 0)), named.get("stop", "end_turn")
    return Reply(text, wait=gate, slow=slow, stop=stop, headers=headers)


def _texts(content):
    if isinstance(content, str):
        return [content]
    return [part["text"] for part in content or () if "text" in part]


def _named(events):
    return "".join(
        f"event: {name}\ndata: {json.dumps({'type': name} | fields)}\n\n" for name, fields in events
    )


class _Claude:
    opening_output = 1
    shell = "Bash"
    encode = staticmethod(_named)

    @staticmethod
    def read(request):
        request.system = "\n".join(_texts(request.body.get("system")))
        for message in request.body["messages"]:
            if message["role"] != "user":
                continue
            content = message["content"]
            for block in [{"text": content}] if isinstance(content, str) else content:
                if block.get("type") == "tool_result":
                    request.results.append("\n".join(_texts(block.get("content"))))
                elif "text" in block:
                    request.hear(block["text"])

    @staticmethod
    def refusal(reply):
        headers = {}
        if reply.resets:
            limit = {"status": "rejected", "reset": reply.resets}
            limit["representative-claim"] = "five_hour"
            headers = {f"anthropic-ratelimit-unified-{key}": value for key, value in limit.items()}
        kind = reply.kind or _ERROR_KINDS.get(reply.status, "api_error")
        return headers, {"type": "error", "error": {"type": kind, "message": reply.text}}

    @staticmethod
    def opening(request):
        message = {"id": f"msg_{time.time_ns()}", "type": "message", "role": "assistant"}
        names = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
        usage = dict(zip(names, request.tokens, strict=True), output_tokens=1)
        message |= {"model": request.model, "content": [], "stop_reason": None, "usage": usage}
        yield "message_start", {"message": message}

    @classmethod
    def rest(cls, request, reply):
        tool, arguments = reply.tool, reply.input
        if reply.bash is not None:
            tool, arguments = cls.shell, {"command": reply.bash}
        if tool:
            block = {"type": "tool_use", "id": f"toolu_{next(_serial)}", "name": tool, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(arguments)}
        else:
            block = {"type": "text", "text": ""}
            delta = {"type": "text_delta", "text": reply.text}
        yield "content_block_start", {"index": 0, "content_block": block}
        yield "content_block_delta", {"index": 0, "delta": delta}
        yield "content_block_stop", {"index": 0}
        stop = {"stop_reason": "tool_use" if tool else reply.stop}
        yield "message_delta", {"delta": stop, "usage": {"output_tokens": OUTPUT_TOKENS}}
        yield "message_stop", {}


class _OpenCode(_Claude):
    # It passes on nothing of a request until that is whole.
    opening_output = 0
    shell = "bash"

    @staticmethod
    def refusal(reply):
        """It goes by these headers alone, and without them would retry for a minute."""
        at = reply.resets and {"retry-after": formatdate(reply.resets, usegmt=True)}
        return at or {"retry-after-ms": 1}, _Claude.refusal(reply)[1]


class _Codex:
    opening_output = 0
    encode = staticmethod(_named)

    @staticmethod
    def read(request):
        system = [request.body.get("instructions", "")]
        for item in request.body["input"]:
            if item.get("type", "").endswith("_call_output"):
                request.results.append("\n".join(_texts(item["output"])))
            elif item.get("role") == "developer":
                system += _texts(item.get("content"))
            elif item.get("role") == "user":
                for text in _texts(item["content"]):
                    request.hear(text)
        request.system = "\n".join(system)

    @staticmethod
    def refusal(reply):
        error = {"type": reply.kind or "api_error", "code": reply.kind, "message": reply.text}
        headers = {}
        if reply.resets:
            error |= {"type": "usage_limit_reached", "resets_at": reply.resets}
            limit = {"used-percent": 100, "window-minutes": 300, "reset-at": reply.resets}
            headers = {f"x-codex-primary-{key}": value for key, value in limit.items()}
        return headers, {"error": error}

    @staticmethod
    def opening(request):
        yield "response.created", {"response": {"id": f"resp_{next(_serial)}"}}

    @staticmethod
    def rest(request, reply):
        tool, arguments = reply.tool, reply.input
        if reply.bash is not None:
            tool, arguments = "exec_command", {"cmd": reply.bash}
        serial = next(_serial)
        if reply.js is not None:
            item = {"type": "custom_tool_call", "call_id": f"call_{serial}", "name": "exec"}
            item["input"] = reply.js
        elif tool:
            *namespace, name = tool.split("/")
            item = {"type": "function_call", "call_id": f"call_{serial}", "name": name}
            item["arguments"] = json.dumps(arguments)
            if namespace:
                item["namespace"] = namespace[0]
        else:
            item = {"type": "message", "id": f"msg_{serial}", "role": "assistant"}
            item["content"] = [{"type": "output_text", "text": reply.text}]
        yield "response.output_item.done", {"item": item}
        _, read, written = tokens = request.tokens
        usage = {"input_tokens": sum(tokens), "output_tokens": OUTPUT_TOKENS}
        usage["input_tokens_details"] = {"cached_tokens": read, "cache_write_tokens": written}
        usage["total_tokens"] = sum(tokens) + OUTPUT_TOKENS
        yield "response.completed", {"response": {"id": f"resp_{serial}", "usage": usage}}


class _Gemini:
    opening_output = 0

    @staticmethod
    def encode(events):
        return "".join(f"data: {json.dumps(each)}\n\n" for each in events)

    @staticmethod
    def read(request):
        request.system = "\n".join(_texts(request.body.get("systemInstruction", {}).get("parts")))
        for content in request.body["contents"]:
            for part in content["parts"] if content["role"] == "user" else ():
                if "functionResponse" in part:
                    request.results += map(str, part["functionResponse"]["response"].values())
                elif "text" in part:
                    request.hear(part["text"])

    @staticmethod
    def refusal(reply):
        return {}, {"error": {"code": reply.status, "message": reply.text, "status": reply.kind}}

    @staticmethod
    def opening(request):
        return ()

    @staticmethod
    def rest(request, reply):
        tool, arguments = reply.tool, reply.input
        if reply.bash is not None:
            tool, arguments = "run_shell_command", {"command": reply.bash}
        part = {"functionCall": {"name": tool, "args": arguments}} if tool else {"text": reply.text}
        answer = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
        usage = {"promptTokenCount": sum(request.tokens), "candidatesTokenCount": OUTPUT_TOKENS}
        usage["cachedContentTokenCount"] = request.tokens[1]
        yield {"candidates": [answer], "usageMetadata": usage}


def _api_of(path, user_agent):
    if path == "/v1/messages":
        return ("opencode", _OpenCode) if "opencode" in user_agent else ("claude", _Claude)
    if path.endswith(":streamGenerateContent"):
        return "gemini", _Gemini
    return ("codex", _Codex) if path == "/v1/responses" else (None, None)


class _Exchange(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        self.server.model.overhear(self.headers, b"")
        # 426 tells codex at once that there is no WebSocket.
        self._whole(426 if "upgrade" in self.headers else 404, {}, {})

    def do_POST(self):
        arrived = time.monotonic()
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        self.server.model.overhear(self.headers, body)
        path = self.path.split("?")[0]
        name, api = _api_of(path, self.headers.get("user-agent", ""))
        if api is None:
            self._whole(404, {}, {})
            return
        headers = {key.lower(): value for key, value in self.headers.items()}
        request = Request(name, arrived, headers, json.loads(body))
        request.body.setdefault("model", path.rpartition("/")[2].partition(":")[0])
        api.read(request)
        model = self.server.model
        reply = model.choose(request)
        if reply.status != 200:
            model.record(request, reply.status, (0, 0))
            headers, error = api.refusal(reply)
            self._whole(reply.status, headers | reply.headers, error)
            return
        stream = {"content-type": "text/event-stream", "transfer-encoding": "chunked"}
        request.tokens = model.cache.charge(request) if model.cache else FLAT
        # A request that is cut off is billed for its input, though Codex is never told.
        model.record(request, 200, (request.tokens.fresh, api.opening_output))
        self._head(200, stream | reply.headers)
        self._chunk(api.encode(api.opening(request)))
        model.stall(reply)
        if not self._hung_up():
            request.output_tokens = OUTPUT_TOKENS
            self._chunk(api.encode(api.rest(request, reply)), b"0\r\n\r\n")

    def _hung_up(self):
        self.connection.setblocking(False)
        try:
            return not self.connection.recv(1)
        except BlockingIOError:
            return False
        finally:
            self.connection.setblocking(True)

    def _head(self, status, headers):
        self.send_response_only(status)
        for key, value in headers.items():
            self.send_header(key, str(value))
        self.end_headers()

    def _whole(self, status, headers, value):
        body = json.dumps(value).encode()
        own = {"content-type": "application/json", "content-length": len(body)}
        self._head(status, own | headers)
        self.wfile.write(body)

    def _chunk(self, text, ending=b""):
        # An empty chunk would end the response.
        if data := text.encode():
            self.wfile.write(b"%x\r\n%b\r\n%b" % (len(data), data, ending))

    def handle(self):
        try:
            super().handle()
        except ConnectionError:
            self.close_connection = True

    def log_message(self, format, *args):
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 256


class StandInModel:
    def __init__(self):
        self.requests = []
        self.script = self.cache = None
        self.overhear = lambda headers, body: None
        """Is called for every request, whatever its path."""
        self._seen = Counter()
        self._gates = defaultdict(threading.Event)
        self._stopped = threading.Event()
        self._changed = threading.Condition()
        self._server = _Server(("127.0.0.1", 0), _Exchange)
        self._server.model = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def start(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def stop(self):
        self._stopped.set()
        for name in list(self._gates):
            self.release(name)
        self._server.shutdown()
        self._server.server_close()

    @property
    def input_tokens(self):
        return sum(request.input_tokens for request in self.requests)

    @property
    def output_tokens(self):
        return sum(request.output_tokens for request in self.requests)

    def release(self, name):
        """Open a gate for good, whether or not a reply has reached it."""
        self._gate(name).set()

    def wait_for(self, text, timeout=60):
        """Block until a request has `text` in its prompt, or satisfies it, and return that."""
        matches = text if callable(text) else lambda request: text in request.prompt
        with self._changed:
            found = self._changed.wait_for(
                lambda: next(filter(matches, self.requests), None), timeout
            )
        if found is None:
            raise AssertionError(f"no {text!r} among {[r.prompt[:200] for r in self.requests]}")
        return found

    def choose(self, request):
        choice = self.script(request) if self.script else None
        if isinstance(choice, Reply):
            return choice
        script = request.prompt if choice is None else choice
        with self._changed:
            self._seen[script] += 1
            return _follow(script, request.step, self._seen[script])

    def record(self, request, status, tokens):
        request.status = status
        request.input_tokens, request.output_tokens = tokens
        with self._changed:
            self.requests.append(request)
            self._changed.notify_all()

    def stall(self, reply):
        if reply.wait:
            self._gate(reply.wait).wait()
        self._stopped.wait(reply.slow)

    def _gate(self, name):
        with self._changed:
            return self._gates[name]
