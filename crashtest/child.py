"""A scripted CLI. It speaks for claude or codex, and misbehaves as its mail tells it to."""

import json
import os
import resource
import signal
import sys
import time

from crashtest import witness

FIRST_TIME = ("crash", "hang", "deaf", "overloaded")
EVERY_TIME = ("garbage", "huge", "linger", "litter", "fetch", "fail", "poison")
QUIRKS = FIRST_TIME + EVERY_TIME

GARBAGE = b'\xff\xfe\x00\x1b[31m\n{"type":\n[]\nnull\n{"type":7,"method":[],"id":{}}\n'
HUGE = 5 * 1024 * 1024


def say(**message):
    sys.stdout.buffer.write(json.dumps(message).encode() + b"\n")
    sys.stdout.flush()


class Child:
    def __init__(self):
        self.record = witness.Witness(os.environ[witness.VARIABLE])
        self.is_cap = "WANMAN_AGENT_NAME" not in os.environ
        self.agent = os.environ.get("WANMAN_AGENT_NAME") or os.path.basename(os.getcwd())
        self.is_busy = self.lingers = False

    def serve(self):
        for line in sys.stdin.buffer:
            if line.endswith(b"\n"):
                self.receive(json.loads(line))
        # Like the real claude, a busy one does not notice that its daemon has gone.
        while self.is_busy or self.lingers:
            signal.pause()

    def take_turn(self, prompt):
        # What follows quotes the turns of a lost session, and says that they are done.
        prompt = prompt.partition("[bantou] Your earlier session")[0]
        self.record.prompted(self.agent, prompt)
        self.is_busy, self.names = True, witness.names(prompt)
        quirks = {quirk for _, quirk in witness.tokens(prompt)}
        if witness.NOTE in prompt:
            quirks -= set(FIRST_TIME)
        for quirk in ("litter", "linger", "fetch", "garbage", "huge", "crash", "poison", "deaf"):
            if quirk in quirks:
                getattr(self, quirk)()
        if "hang" in quirks:
            return
        time.sleep(0.02)
        if failures := quirks & {"fail", "overloaded"}:
            self.end(min(failures))
        else:
            self.record.saw("work", agent=self.agent, names=self.names)
            self.end("completed", " ".join(self.names))

    def interrupt(self):
        if self.is_busy:
            self.end("interrupted")

    def end(self, how, text=""):
        self.is_busy = False
        self.say_result(how, text)

    def litter(self):
        """Leaves a command running. A cap also detaches a worker, which must outlive it."""
        self.start_sleeper(setsid=not self.is_cap)
        if not self.is_cap:
            return
        readable, writable = os.pipe()
        if (parent := os.fork()) == 0:
            os.write(writable, b"%d" % self.start_sleeper(setsid=True, title="worker"))
            os._exit(0)
        os.close(writable)
        os.waitpid(parent, 0)
        if pid := os.read(readable, 32):
            self.record.saw("worker", pid=int(pid))

    def start_sleeper(self, setsid, title="litter"):
        return os.posix_spawnp("sleep", [title, "infinity"], os.environ, setsid=setsid)

    def linger(self):
        self.lingers = True
        signal.signal(signal.SIGTERM, signal.SIG_IGN)

    def fetch(self):
        """Takes the mail that has come since the turn began."""
        if self.is_cap:
            return
        from crashtest import wire

        try:
            mail = wire.rpc("agent.recv", {}, url=os.environ["WANMAN_URL"])
        except wire.NoReceipt:
            # To go on would settle mail that may have been leased to it unseen.
            sys.exit("the fetch failed")
        fetched = witness.names(json.dumps(mail))
        self.record.saw("fetch", agent=self.agent, names=fetched)
        self.names += fetched

    def garbage(self):
        sys.stdout.buffer.write(GARBAGE)
        sys.stderr.buffer.write(GARBAGE * 2000)

    def huge(self):
        self.say_text("x" * HUGE)

    def crash(self):
        os.kill(os.getpid(), signal.SIGKILL)

    poison = crash

    def deaf(self):
        self.linger()
        while True:
            signal.pause()


class Claude(Child):
    def receive(self, message):
        if message["type"] == "user":
            self.prompt = message["uuid"]
            say(type="system", subtype="init", session_id=sys.argv[-1], model="scripted")
            self.take_turn(message["message"]["content"])
        elif message["type"] == "control_request":
            reply = {"subtype": "success", "request_id": message["request_id"], "response": {}}
            say(type="control_response", response=reply)
            if message["request"]["subtype"] == "interrupt":
                self.interrupt()

    def say_text(self, text):
        say(type="assistant", message={"content": [{"type": "text", "text": text}]})

    def say_result(self, how, text):
        reasons = {"completed": "completed", "interrupted": "aborted_streaming"}
        reasons["fail"] = "prompt_too_long"
        say(
            type="result",
            subtype="success",
            is_error=how != "completed",
            terminal_reason=reasons.get(how, "api_error"),
            api_error_status={"fail": 400, "overloaded": 529}.get(how),
            result=text or how,
            user_message_uuids=[self.prompt],
        )


class Codex(Child):
    def receive(self, message):
        method, params = message.get("method"), message.get("params", {})
        self.thread = params.get("threadId") or os.urandom(8).hex()
        if method and "id" in message:
            say(id=message["id"], result={"thread": {"id": self.thread}, "model": "scripted"})
        if method == "turn/start":
            self.turn = os.urandom(8).hex()
            say(method="turn/started", params={"threadId": self.thread, "turn": {"id": self.turn}})
            self.take_turn(params["input"][0]["text"])
        elif method == "turn/interrupt":
            self.interrupt()

    def say_text(self, text):
        say(method="item/completed", params={"item": {"type": "agentMessage", "text": text}})

    def say_result(self, how, text):
        cause = "serverOverloaded" if how == "overloaded" else "contextWindowExceeded"
        turn = {
            "id": self.turn,
            "status": how if how in ("completed", "interrupted") else "failed",
            "items": [{"text": text}],
            "error": {"message": how, "codexErrorInfo": cause},
        }
        say(method="turn/completed", params={"turn": turn})


def main():
    # The limit that fails the daemon's writes is inherited, and must not silence a witness.
    resource.setrlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    if sys.argv[1] in ("-p", "app-server"):
        (Claude if sys.argv[1] == "-p" else Codex)().serve()
