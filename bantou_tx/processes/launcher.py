"""`launcher.py DIRECTORY COMMAND...` becomes the command, in a session of its own.

Twisted's `spawnProcess` starts no session, and forks the whole daemon to change directory.
Descriptor 3 is told why the command could not be run.
"""

import os
import signal
import sys

FAILURE_FD = 3


def main() -> None:
    directory, *argv = sys.argv[1:]
    os.setsid()
    os.set_inheritable(FAILURE_FD, False)
    # Python ignores these, and the command would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    subject = directory
    try:
        os.chdir(directory)
        subject = argv[0]
        os.execvp(subject, argv)
    except OSError as error:
        os.write(FAILURE_FD, os.fsencode(f"{subject}: {error.strerror}"))
        sys.exit(127)


if __name__ == "__main__":
    main()
