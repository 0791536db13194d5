"""Run in a network namespace of its own: says who answers a probe from here, and a neighbour's.

Arguments: the HTTP bind, and whether HTTP admits other addresses than loopback.
"""

import json
import subprocess
import sys

from twisted.internet.task import react
from twisted.internet.threads import deferToThread

from bantou_tx.messenger import discovery

HERE, NEIGHBOUR, ELSEWHERE = "10.9.0.1", "10.9.0.2", "10.8.0.1"

# Probes once when told to, and says where an answer came from when told again.
PROBE = """
import socket
probe = socket.socket(type=socket.SOCK_DGRAM)
probe.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, 1)
print("ready"); input()
probe.sendto(b'{"agent-messenger":"probe"}', ("10.9.0.255", 7902))
probe.settimeout(float(input()))
try:
    print(probe.recvfrom(999)[1][0])
except TimeoutError:
    print("nobody")
"""


def prober(*prefix):
    command = [*prefix, sys.executable, "-uc", PROBE]
    child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    child.stdout.readline()
    return child


def wire_up(neighbour):
    for line in [
        "ip link set lo up",
        f"ip address add {ELSEWHERE}/24 dev lo",
        f"ip link add here type veth peer name there netns {neighbour}",
        f"ip address add {HERE}/24 dev here",
        "ip link set here up",
        f"nsenter -t {neighbour} -n ip address add {NEIGHBOUR}/24 dev there",
        f"nsenter -t {neighbour} -n ip link set there up",
    ]:
        subprocess.run(line.split(), check=True)


async def main(reactor, bind, admits, patience):
    probers = [prober(), prober("unshare", "-n")]
    wire_up(probers[1].pid)
    discovery.listen(reactor, "b", bind, 7901, 7902, lambda source: admits == "admits")
    answers = [
        (await deferToThread(child.communicate, f"\n{seconds}\n"))[0].strip()
        for child, seconds in zip(probers, (60, patience), strict=True)
    ]
    print(json.dumps(answers))


if __name__ == "__main__":
    react(main, sys.argv[1:])
