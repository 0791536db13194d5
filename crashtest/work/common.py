"""Git and JSON-RPC, for the history and for its agents."""

import json
import subprocess
import urllib.request

BRANCH = "bantou-integration"


class Refused(Exception):
    pass


def git(directory, *arguments, check=True):
    """Stdout, or None if it failed and may."""
    done = subprocess.run(["git", *arguments], cwd=directory, capture_output=True, text=True)
    if done.returncode and check:
        raise RuntimeError(f"git {' '.join(arguments)}: {done.stdout}{done.stderr}")
    return None if done.returncode else done.stdout.strip()


def rpc(url, method, /, **params):
    call = json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).encode()
    with urllib.request.urlopen(f"{url}/rpc", call, timeout=120) as response:
        reply = json.load(response)
    if "error" in reply:
        raise Refused(reply["error"]["message"])
    return reply["result"]


def resolve(directory):
    """Ends a merge by keeping the lines of both sides."""
    for name in git(directory, "diff", "--name-only", "--diff-filter=U").split():
        if (path := directory / name).exists():
            lines = path.read_text().splitlines(keepends=True)
            kept = (line for line in lines if not line.startswith(("<<<<", "====", ">>>>")))
            path.write_text("".join(dict.fromkeys(kept)))
    git(directory, "add", "--all")
    git(directory, "commit", "--no-edit", "-m", "Merge", check=False)
