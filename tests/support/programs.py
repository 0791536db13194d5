"""Skips the tests that need a program which this machine lacks, and names the program."""

import shutil
import subprocess
from functools import cache

from tests.support.clis import NPM

TRIALS = {
    "bwrap": ["--unshare-all", "--ro-bind", "/", "/", "--proc", "/proc", "true"],
    "unshare": ["--map-root-user", "--net", "--pid", "--fork", "--mount-proc", "true"],
}
"""Some machines have these and forbid the namespaces that they make."""
FROM_NPM = ("opencode", "gemini")


@cache
def _fault(name):
    if name in FROM_NPM:
        is_there = (NPM / name).exists()
        return None if is_there else f"{name} is not installed; `make test` gets it with npm"
    if not shutil.which(name):
        return f"{name} is not on the PATH"
    if name not in TRIALS:
        return None
    trial = subprocess.run([name, *TRIALS[name]], capture_output=True, text=True)
    return f"{name} does not work here: {trial.stderr.strip()}" if trial.returncode else None


def needs(*names):
    """Decorates a test or a class of them."""

    def mark(test):
        if faults := [fault for name in names if (fault := _fault(name))]:
            test.skip = "; ".join(faults)
        return test

    return mark
