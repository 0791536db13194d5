"""Finds out whether a sandbox can be made here, by making one."""

import os
import shutil
import sys
from collections.abc import Mapping
from pathlib import Path

from bantou_tx.processes.runner import Runner
from bantou_tx.sandbox.sandbox import Programs, Sandbox
from bantou_tx.sandbox.wall import Wall
from bantou_tx.times import MINUTE


async def find(runner: Runner, wall: Wall, environ: Mapping[str, str]) -> Programs | str:
    """The programs, or one line that says what is missing and how to get it."""
    if sys.platform != "linux":
        return "it needs Linux; run the daemon in a Linux virtual machine to have one"
    path = f"{environ.get('PATH', '')}:{os.defpath}".lstrip(":")
    setsid, bwrap = shutil.which("setsid", path=path), shutil.which("bwrap", path=path)
    if not (setsid and bwrap):
        program, package = ("bwrap", "bubblewrap") if setsid else ("setsid", "util-linux")
        return f"{program} is not on the PATH; install the package {package}"
    programs = Programs(os.path.abspath(setsid), os.path.abspath(bwrap))
    trial = Sandbox(programs, wall, Path("/"), ())
    done = await runner.run(["/bin/sh", "-c", ":"], Path("/"), {}, MINUTE, sandbox=trial)
    if not done.has_failed:
        return programs
    said = " ".join(done.stderr.split()) or f"exit code {done.code}"
    return (
        f"{said}; allow unprivileged user namespaces: on Ubuntu with an AppArmor profile for bwrap,"
        " elsewhere with the sysctl user.max_user_namespaces, or in your container's options"
    )
