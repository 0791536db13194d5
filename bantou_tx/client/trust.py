"""Whose certificates a client accepts: those that a given file signs, or else the system."""

from __future__ import annotations

import os
import re
import ssl
import sys
from functools import cache
from pathlib import Path
from typing import Any

from bantou_tx.client.errors import ClientError

MACOS_ROOTS = (
    "/etc/ssl/cert.pem",
    # Homebrew's copies also hold what the keychain trusts.
    "/opt/homebrew/etc/openssl@3/cert.pem",
    "/usr/local/etc/openssl@3/cert.pem",
)
"""pyOpenSSL looks only in Homebrew's place, and python.org's Python in an empty one of its own."""


def context(ca: str) -> ssl.SSLContext:
    """For sockets and asyncio."""
    try:
        made = ssl.create_default_context(cafile=ca or None)
    except OSError as error:
        raise _unusable(ca, error) from None
    for path in () if ca else _overlooked_roots():
        made.load_verify_locations(path)
    return made


def root(ca: str) -> Any:
    """For Twisted's `optionsForClientTLS`."""
    if not ca:
        return _system_root() if _overlooked_roots() else None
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


def _overlooked_roots() -> list[str]:
    is_chosen = os.environ.get("SSL_CERT_FILE") or os.environ.get("SSL_CERT_DIR")
    is_needed = sys.platform == "darwin" and not is_chosen
    return [path for path in MACOS_ROOTS if is_needed and os.path.isfile(path)]


@cache
def _system_root() -> Any:
    from twisted.internet.ssl import Certificate, trustRootFromCertificates

    found = context("").get_ca_certs(binary_form=True)
    return trustRootFromCertificates([Certificate.load(each) for each in found])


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
