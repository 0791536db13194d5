"""The signature of a webhook's body, on those that come in and those that go out."""

import hmac

HEADER = b"X-Signature-256"


def sign(secret: str, body: bytes) -> bytes:
    return b"sha256=" + hmac.digest(secret.encode(), body, "sha256").hex().encode()


def is_genuine(signature: bytes, secret: str, body: bytes) -> bool:
    return hmac.compare_digest(signature.lower(), sign(secret, body))
