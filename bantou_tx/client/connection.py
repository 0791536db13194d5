"""One kept-alive HTTP connection. Importing `http.client` would cost more than a whole command."""

import socket

from bantou_tx.client.address import Address
from bantou_tx.client.errors import NoDaemon

CONNECT_SECONDS = 10
LONGEST_LINE = 64 * 1024
LONGEST_READ = 16 * 1024 * 1024


class Connection:
    """A socket to the daemon, which is used again for as long as it stays open."""

    def __init__(self, address: Address) -> None:
        self.address = address
        try:
            # As bytes, the host does not load the IDNA codec.
            place = (address.host.encode(), address.port)
            self._socket = socket.create_connection(place, CONNECT_SECONDS)  # type: ignore[arg-type]
            self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if address.is_tls:
                self._start_tls()
        except OSError as error:
            raise NoDaemon(f"no daemon answers at {address} ({error.strerror or error})") from None
        self._answers = self._socket.makefile("rb")
        self._is_reusable = True

    def _start_tls(self) -> None:
        import ssl

        from bantou_tx.client import trust

        # Wrapping takes the descriptor over, so this closes it only after a failure.
        with self._socket as plain:
            context = trust.context(self.address.ca)
            try:
                self._socket = context.wrap_socket(plain, server_hostname=self.address.host)
            except ssl.SSLCertVerificationError as error:
                raise trust.untrusted(self.address, error.verify_message) from None

    def close(self) -> None:
        self._answers.close()
        self._socket.close()

    def is_usable(self) -> bool:
        """False once the other end has closed it, as it does with one that is idle."""
        if not self._is_reusable:
            return False
        self._socket.setblocking(False)
        try:
            # Peeks beneath TLS, if there is any.
            socket.socket.recv(self._socket, 1, socket.MSG_PEEK)
        except OSError as error:
            return isinstance(error, BlockingIOError)
        return False

    def post(self, path: str, body: bytes, timeout: float) -> tuple[int, bytes]:
        """The status and the body. Raises OSError, or ValueError for what is not HTTP."""
        address = self.address
        head = f"POST {address.path}{path} HTTP/1.1\r\nHost: {address.authority}\r\n"
        if address.token:
            head += f"Authorization: Bearer {address.token}\r\n"
        head += f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n"
        self._is_reusable = False
        self._socket.settimeout(timeout)
        try:
            self._socket.sendall(head.encode() + body)
        except ConnectionError:
            # A request may be refused from its headers, and then the reason is waiting.
            return self._read_answer()
        return self._read_answer()

    def _read_answer(self) -> tuple[int, bytes]:
        version, status, *_ = self._line().split()
        code, headers = int(status), {}
        while line := self._line():
            name, _colon, value = line.lower().partition(b":")
            headers[name] = value.strip()
        if headers.get(b"transfer-encoding") == b"chunked":
            body = self._chunks()
        elif b"content-length" in headers:
            body = self._exactly(int(headers[b"content-length"]))
        else:
            return code, self._answers.read()
        self._is_reusable = version == b"HTTP/1.1" and headers.get(b"connection") != b"close"
        return code, body

    def _chunks(self) -> bytes:
        chunks = []
        while size := int(self._line().partition(b";")[0], 16):
            chunks.append(self._exactly(size))
            self._line()
        while self._line():
            pass
        return b"".join(chunks)

    def _line(self) -> bytes:
        line = self._answers.readline(LONGEST_LINE)
        if not line.endswith(b"\n"):
            raise ConnectionError("the connection was closed")
        return line.strip()

    def _exactly(self, size: int) -> bytes:
        pieces = []
        while size > 0:
            # `read` allocates all that it is asked for, and the size is only the server's word.
            pieces.append(self._answers.read(min(size, LONGEST_READ)))
            if not pieces[-1]:
                raise ConnectionError("the connection was closed")
            size -= len(pieces[-1])
        return b"".join(pieces)
