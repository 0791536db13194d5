"""A certificate authority of a test's own."""

from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, PrivateFormat


class Authority:
    def __init__(self, directory, name="authority"):
        self._directory, self._name = directory, name
        self._key = ec.generate_private_key(ec.SECP256R1())
        usage = x509.KeyUsage(*[False] * 5, True, True, False, False)
        self.path = self._sign(name, self._key, x509.BasicConstraints(True, None), usage)

    def issue(self, name, password=b""):
        """A config's `tls`, for a host name or an address."""
        key = ec.generate_private_key(ec.SECP256R1())
        subject = x509.IPAddress(ip_address(name)) if name[0].isdigit() else x509.DNSName(name)
        lock = serialization.BestAvailableEncryption(password) if password else None
        key_file = self._directory / f"{self._name}-{name}.key"
        key_file.write_bytes(
            key.private_bytes(
                Encoding.PEM, PrivateFormat.PKCS8, lock or serialization.NoEncryption()
            )
        )
        cert = self._sign(name, key, x509.SubjectAlternativeName([subject]))
        return {"cert": cert, "key": str(key_file)}

    def _sign(self, name, key, *extensions):
        now = datetime.now(UTC)
        draft = x509.CertificateBuilder(
            issuer_name=x509.Name.from_rfc4514_string(f"CN={self._name}"),
            subject_name=x509.Name.from_rfc4514_string(f"CN={name}"),
            public_key=key.public_key(),
            serial_number=x509.random_serial_number(),
            not_valid_before=now - timedelta(days=1),
            not_valid_after=now + timedelta(days=1),
        )
        for extension in (
            x509.SubjectKeyIdentifier.from_public_key(key.public_key()),
            x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key()),
            *extensions,
        ):
            draft = draft.add_extension(extension, isinstance(extension, x509.BasicConstraints))
        path = self._directory / f"{self._name}-{name}.pem"
        path.write_bytes(draft.sign(self._key, hashes.SHA256()).public_bytes(Encoding.PEM))
        return str(path)
