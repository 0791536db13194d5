"""A script, `keeper.py DIRECTORY PROGRAM ARGUMENT...`, that stands between daemon and command.

Twisted starts no new session, and a daemon that is killed can stop nothing. So this leaves the
terminal, and ends the command's process group when the command exits or when stdin closes.
"""

import _thread
import os
import signal
import sys
import time

GRACE_SECONDS = 1
CANNOT_START = 127


def main(directory: str, *argv: str) -> int:
    os.setsid()
    try:
        os.chdir(directory)
        command = os.posix_spawnp(
            argv[0],
            argv,
            os.environ,
            file_actions=[(os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0)],
            setpgroup=0,
            setsigdef=(signal.SIGPIPE, signal.SIGXFSZ, signal.SIGTERM),
        )
    except OSError as error:
        print(f"{error.filename}: {error.strerror}", file=sys.stderr)
        return CANNOT_START
    _thread.start_new_thread(_stop_when_stdin_closes, (command,))
    code = os.waitstatus_to_exitcode(os.waitpid(command, 0)[1])
    _signal_group(command, signal.SIGKILL)
    return code if code >= 0 else 128 - code


def _stop_when_stdin_closes(group: int) -> None:
    os.read(0, 1)
    # Given the chance, git removes its lock files.
    _signal_group(group, signal.SIGTERM)
    time.sleep(GRACE_SECONDS)
    _signal_group(group, signal.SIGKILL)


def _signal_group(group: int, number: int) -> None:
    try:
        os.killpg(group, number)
    except (ProcessLookupError, PermissionError):
        return


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
