"""Run in a network namespace of its own: a LAN of daemons, each in a namespace behind a bridge."""

import contextlib
import json
import shlex
import socket
import subprocess
import sys
import threading
import unittest
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer

from tests.support.daemon import BIN, Daemon, DaemonTestCase
from tests.support.waiting import until

TOKEN = "a token that three hosts share"
BRIDGE, EVERYONE = "10.9.0.100", ("10.9.0.255", 7902)
MESSAGES = 10_000

HOLD = "import socket, sys; socket.sethostname(sys.argv[1]); print(flush=True); sys.stdin.read()"


def run(line):
    subprocess.run(line.split(), check=True)


class Machine(Daemon):
    def __init__(self, case, name, number, token):
        root = case.root / name
        (root / "bin").mkdir(parents=True)
        super().__init__(root, case.model, bin=root / "bin")
        self.name, self.ip = name, f"10.9.0.{number}"
        self.config["broker"] = {}
        self.configure({"broker": {"mesh": "on", "token": token}})
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        holder = subprocess.Popen(["unshare", "-nu", sys.executable, "-c", HOLD, name], **pipes)
        case.addCleanup(holder.communicate)
        case.addCleanup(lambda: case.assertNotIn("Traceback", self.log))
        case.addCleanup(self.close)
        holder.stdout.readline()
        inside = f"nsenter -t {holder.pid} -n -u"
        run(f"ip link add name to-{name} master lan up type veth peer name eth netns {holder.pid}")
        for line in ("link set lo up", f"address add {self.ip}/24 dev eth", "link set eth up"):
            run(f"{inside} ip {line}")
        for program in ("twistd", "bantou"):
            real = shlex.quote(str(BIN / program))
            (self.bin / program).write_text(f'#!/bin/sh\nexec {inside} {real} "$@"\n')
            (self.bin / program).chmod(0o755)

    def start(self):
        super().start()
        self.urls["broker"] = f"http://{self.ip}:7901"
        return self

    def hosts(self):
        return {
            host["id"]: host for host in json.loads(self.cli("hosts", "--json").stdout)["hosts"]
        }

    def route_to(self, other, verb):
        """A partition between the two, across which the test still reaches each."""
        run(f"nsenter -t {self.process.pid} -n ip route {verb} blackhole {other.ip}")


class Eavesdropper(HTTPServer):
    """Announces another's datagram from its own address, and keeps what then comes."""

    def __init__(self):
        super().__init__((BRIDGE, 7901), self.Handler)
        self.heard = []
        self.udp = socket.socket(type=socket.SOCK_DGRAM)
        self.udp.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, 1)
        self.udp.bind(("", 7902))
        self.udp.setblocking(False)
        self._announcements = {}
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()
        self.udp.close()

    def announcement_of(self, name):
        """The latest that has come."""
        with contextlib.suppress(BlockingIOError):
            while datagram := self.udp.recv(999):
                fields = json.loads(datagram)
                if fields["agent-messenger"] == "announce":
                    self._announcements[fields["id"]] = datagram
        return self._announcements[name]

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            self.server.heard.append((str(self.headers), body))
            self.send_response_only(200)
            self.end_headers()
            self.wfile.write(b'{"id": "b", "peers": [], "accepted": []}')


class Lan(DaemonTestCase):
    def setUp(self):
        super().setUp()
        for line in ("link set lo up", "link add name lan up type bridge"):
            run(f"ip {line}")
        run(f"ip address add {BRIDGE}/24 dev lan")

    def test_it(self):
        spy = Eavesdropper()
        self.addCleanup(spy.close)
        tokens = {"a": TOKEN, "b": TOKEN, "c": TOKEN, "wrong": "another token"}
        machines = [Machine(self, name, n, tokens[name]) for n, name in enumerate(tokens, 1)]
        with ThreadPoolExecutor() as pool:
            a, b, c, wrong = pool.map(Machine.start, machines)
        self.find_each_other(a, b, c)
        self.cross_a_partition_and_kills(a, b, spy)
        self.assertEqual(list(wrong.hosts()), ["wrong"])
        self.assertEqual({peer["hostname"] for peer in wrong.broker("list-peers")}, {"wrong"})
        self.assertEqual(set(c.hosts()), {"a", "b", "c"})

    def find_each_other(self, *machines):
        for machine in machines:
            for other in set(machines) - {machine}:
                machine.wait_for_log(f"mesh: {other.name} is up at http://{other.ip}:7901")
        self.assertRegex(
            machines[0].cli("hosts").stdout, r"\nc +mesh +up +http://10.9.0.3:7901 +2 "
        )

    def cross_a_partition_and_kills(self, a, b, spy):
        def join():
            return b.broker("register", pid=1, hostname="b", name="bob")["id"]

        def send(first, last):
            """As a batch, which the daemon carries out in order."""
            script = f"""if True:
                from bantou_tx.client import Client
                client = Client(config={str(a.config_path)!r})
                for start in range({first}, {last}, 500):
                    letters = ({{"to": "bob@b", "payload": f"n{{start + n}}"}} for n in range(500))
                    sent = client.batch(("agent.send", letter) for letter in letters)
                    assert all(isinstance(each, dict) for each in sent), sent
            """
            inside = ["nsenter", "-t", str(a.process.pid), "-n"]
            subprocess.run([*inside, sys.executable, "-c", script], env=a.env, check=True)

        def take(until_count):
            while len(taken) < until_count:
                batch = until(lambda: b.broker("poll-messages", id=bob)["messages"], "mail")
                b.broker("acknowledge-messages", id=bob, message_ids=[m["id"] for m in batch])
                b.broker("heartbeat", id=bob)
                taken.extend(message["text"] for message in batch)

        bob, taken = join(), []
        until(lambda: "bob" in [peer["name"] for peer in a.broker("list-peers")])
        send(0, 1000)
        take(1)
        a.route_to(b, "add")
        send(1000, MESSAGES)
        self.assertGreaterEqual(a.hosts()["b"]["waiting"], MESSAGES - 1000)
        a.kill()
        a.start()
        self.replay_an_announcement(spy, a)
        a.route_to(b, "delete")
        bob = join()
        take(2000)
        b.kill()
        b.start()
        bob = join()
        take(5000)
        a.kill()
        a.start()
        take(MESSAGES)
        a.broker("send-message", to="bob@b", text="end")
        take(MESSAGES + 1)
        self.assertTrue(taken == [*(f"n{n}" for n in range(MESSAGES)), "end"])

    def replay_an_announcement(self, spy, a):
        """While `a` misses `b` and has mail for it, which is when it would be most use."""
        refusal = f"not joining b at http://{BRIDGE}:7901"
        until(lambda: spy.udp.sendto(spy.announcement_of("b"), EVERYONE) and refusal in a.log)
        self.assertTrue(spy.heard)
        for headers, body in spy.heard:
            self.assertEqual(body, b"{}")
            self.assertNotIn(TOKEN, headers)


if __name__ == "__main__":
    unittest.main(defaultTest="Lan")
