"""The two ways to show another broker that we know the token."""

import hmac
import secrets
from itertools import count

from bantou_tx.messenger.mesh import signing
from bantou_tx.messenger.mesh.transport import BrokerUnreachable, Transport
from bantou_tx.web.outgoing import HttpAnswer


class WithToken:
    """Calls a broker that the config names, and sends it the token."""

    def __init__(self, transport: Transport, token: str) -> None:
        self.transport = transport
        self._token = token

    async def call(self, body: bytes) -> bytes:
        answer = await self.transport.post(f"Bearer {self._token}".encode(), body)
        hints = {401: "its broker.token differs", 404: "its mesh is off"}
        if answer.status != 200:
            raise BrokerUnreachable(hints.get(answer.status) or _refusal(answer))
        return answer.body


class WithSignature:
    """Calls an address that anyone could have announced. Sends no mail until it has signed."""

    def __init__(self, transport: Transport, token: str, recipient: str) -> None:
        self.transport = transport
        self._token = token
        self._recipient = recipient
        self._session, self._serials = secrets.token_hex(16), count(1)
        self._challenge = ""

    async def prove(self) -> None:
        self._challenge = ""
        await self._post(b"{}")

    async def call(self, body: bytes) -> bytes:
        if not self._challenge:
            await self.prove()
        answer = await self._post(body)
        if answer.status != 200:
            raise BrokerUnreachable("it has just restarted")
        return answer.body

    async def _post(self, body: bytes) -> HttpAnswer:
        # After any failure the address may be someone else's.
        challenge, self._challenge = self._challenge, ""
        nonce = (challenge, self._session, next(self._serials))
        seal = signing.Seal(self._recipient, *nonce, signing.digest(body))
        answer = await self.transport.post(seal.authorization(self._token), body)
        signature = answer.headers.getRawHeaders(signing.REPLY_HEADER, [b""])[0]
        if not hmac.compare_digest(
            signature, seal.of_reply(self._token, answer.status, answer.body)
        ):
            hint = "; an original broker must be listed in broker.peers"
            raise BrokerUnreachable(
                f"its answer is not signed with our token (HTTP {answer.status})"
                f"{hint if answer.status == 401 else ''}"
            )
        self._challenge = answer.body.decode() if answer.status == signing.CHALLENGED else challenge
        return answer


Caller = WithToken | WithSignature


def _refusal(answer: HttpAnswer) -> str:
    return f"it answered HTTP {answer.status}: {answer.body[:200].decode(errors='replace')}"
