"""`launcher.py ADDRESSES DIRECTORY COMMAND...` becomes the command, in a session of its own.

Twisted's `spawnProcess` starts no session, and forks the whole daemon to change directory.
Descriptor 3 is told why the command could not be run. In a sandbox, it first listens on each
`host:port` of ADDRESSES, and sends those sockets to the daemon through descriptor 4.
"""

# The modules around these two would take longer to import than all the rest.
import _signal  # type: ignore[import-not-found]
import _socket
import os
import sys

FAILURE_FD = 3
SOCKETS_FD = 4


def main() -> None:
    addresses, directory, *argv = sys.argv[1:]
    os.setsid()
    if os.isatty(0):
        _take_terminal()
    os.set_inheritable(FAILURE_FD, False)
    # Python or the sandbox ignores these, and the command would inherit that.
    for number in (_signal.SIGPIPE, _signal.SIGXFSZ, _signal.SIGTERM):
        _signal.signal(number, _signal.SIG_DFL)
    try:
        for subject in addresses.split():
            _listen(subject)
        os.chdir(subject := directory)
        os.execvp(subject := argv[0], argv)
    except OSError as error:
        os.write(FAILURE_FD, os.fsencode(f"{subject}: {error.strerror}"))
        sys.exit(127)


def _take_terminal() -> None:
    """So that Ctrl-C and a change of size reach the command."""
    import fcntl
    import termios

    fcntl.ioctl(0, termios.TIOCSCTTY, 0)


def _listen(address: str) -> None:
    host, _, port = address.rpartition(":")
    listener = _socket.socket(_socket.AF_INET6 if ":" in host else _socket.AF_INET)
    listener.bind((host.encode(), int(port)))
    listener.listen(256)
    link = _socket.socket(fileno=os.dup(SOCKETS_FD))
    descriptor = listener.fileno().to_bytes(4, sys.byteorder)
    link.sendmsg([b"."], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, descriptor)])
    os.set_inheritable(SOCKETS_FD, False)


if __name__ == "__main__":
    main()
