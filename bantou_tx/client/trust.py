"""Whose certificates a client accepts: those that a given file signs, or else the system."""

from __future__ import annotations

import re
import ssl
from pathlib import Path
from typing import Any

from bantou_tx.client.errors import ClientError


def context(ca: str) -> ssl.SSLContext:
    """For sockets and asyncio."""
    try:
        return ssl.create_default_context(cafile=ca or None)
    except OSError as error:
        raise _unusable(ca, error) from None


def root(ca: str) -> Any:
    """For Twisted's `optionsForClientTLS`."""
    if not ca:
        return None
    from cryptography import x509
    from cryptography.hazmat.primitives.serialization import Encoding
    from twisted.internet.ssl import Certificate, trustRootFromCertificates

    try:
        found = x509.load_pem_x509_certificates(Path(ca).read_bytes())
    except (OSError, ValueError) as error:
        raise _unusable(ca, error) from None
    return trustRootFromCertificates(
        [Certificate.loadPEM(each.public_bytes(Encoding.PEM)) for each in found]
    )


def failure_in(error: BaseException | None) -> str | None:
    """What went wrong, if this error of Twisted's is from a TLS handshake."""
    library = type(error).__module__.partition(".")[0]
    if library == "service_identity":
        return "it is for another name"
    if library == "OpenSSL":
        return ", ".join(re.findall(r"'([^']+)'\)", str(error))) or "no handshake"
    return None


def untrusted(address: object, why: object) -> ClientError:
    return ClientError(
        f"the certificate of {address} is not trusted ({why});"
        " if it is your own, name its authority's PEM file with --ca or BANTOU_CA"
    )


def _unusable(ca: str, error: Exception) -> ClientError:
    is_unread = isinstance(error, OSError) and not isinstance(error, ssl.SSLError)
    why = getattr(error, "strerror", "") if is_unread else "it holds no PEM certificate"
    return ClientError(f"cannot use {ca} as a certificate authority: {why}")
