"""`python -m tests.sandbox.world root|user TEST` runs a test on a machine with a made-up network.

It must start as the first process of new network, mount and pid namespaces. The machine's LAN is a
cable to a second namespace, which also has all the other hosts.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.sandbox import hosts
from tests.support.daemon import BIN, ROOT

PLAIN_USER = 1234


def sh(script, *before):
    subprocess.run([*before, "sh", "-ec", script], check=True)


def open_up(paths):
    """Lets every user reach these paths, in this mount namespace only."""
    closed = {up for path in paths for up in path.parents if not up.stat().st_mode & 0o001}
    for directory in sorted(closed):
        names = {
            path.relative_to(directory).parts[0] for path in paths if directory in path.parents
        }
        cover = tempfile.mkdtemp()
        sh(f"mount -t tmpfs -o mode=755 none '{cover}'")
        for name in names:
            sh(f"mkdir '{cover}/{name}'; mount --rbind '{directory}/{name}' '{cover}/{name}'")
        sh(f"mount --rbind '{cover}' '{directory}'; umount -l '{cover}'; rmdir '{cover}'")


def as_plain_user():
    if Path("/proc/self/uid_map").read_text().split()[2] == "1":
        return ["unshare", f"--map-user={PLAIN_USER}", f"--map-group={PLAIN_USER}"]
    on_path = (Path(each) for each in os.environ["PATH"].split(":"))
    needed = (ROOT, Path(sys.prefix), Path(sys.base_prefix), Path.home() / ".rustup", *on_path)
    open_up([each.resolve() for each in needed if each.exists()])
    return ["setpriv", f"--reuid={PLAIN_USER}", f"--regid={PLAIN_USER}", "--clear-groups"]


def main(who, test, directory):
    far = subprocess.Popen(
        ["unshare", "--net", sys.executable, "-m", "tests.sandbox.hosts", directory],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    )
    far.stdout.readline()
    sh(
        f"ip link set lo up; ip link add near type veth peer name far netns {far.pid};"
        f" ip addr add {hosts.THIS_MACHINE}/24 dev near; ip link set near up;"
        f" ip route add default via {hosts.LAN}; mount --bind {directory}/hosts /etc/hosts;"
        f" mount --bind {directory}/resolv.conf /etc/resolv.conf"
    )
    sh(
        f"ip addr add {hosts.LAN}/24 dev far; ip link set far up; ip link set lo up;"
        f" ip addr add {hosts.INTERNET} dev lo; ip addr add {hosts.LINK_LOCAL} dev lo",
        *("nsenter", f"--net=/proc/{far.pid}/ns/net"),
    )
    user = as_plain_user() if who == "user" else []
    trial = [BIN / "trial", f"--temp-directory={directory}/run/trial", test]
    env = os.environ | {hosts.DIRECTORY: directory, "PYTHONPATH": str(ROOT)}
    sys.exit(subprocess.run([*user, *trial], cwd=f"{directory}/run", env=env).returncode)


if __name__ == "__main__":
    main(*sys.argv[1:])
