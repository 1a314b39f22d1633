"""A device's long-term key, and TLS 1.3 with it."""

import hashlib
import secrets
import ssl
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ed25519

_PEM, _PKCS8 = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8


def fingerprint(certificate: bytes) -> str:
    return hashlib.sha256(certificate).hexdigest()


def is_usable(certificate: bytes) -> bool:
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_verify_locations(cadata=certificate)
        x509.load_der_x509_certificate(certificate)
    except (ValueError, ssl.SSLError, x509.InvalidVersion):
        return False
    return True


@dataclass(frozen=True)
class Identity:
    """An Ed25519 key, and its own certificate in DER."""

    key: bytes
    certificate: bytes

    @classmethod
    def new(cls) -> "Identity":
        key = ed25519.Ed25519PrivateKey.generate()
        name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, secrets.token_hex(12))])
        # Always valid, since a Raspberry Pi may start in 1970. Expiry belongs to the pairing.
        dates = datetime(1960, 1, 1, tzinfo=UTC), datetime(9999, 12, 31, tzinfo=UTC)
        draft = x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number(), *dates)
        return cls(key.private_bytes_raw(), draft.sign(key, None).public_bytes(serialization.Encoding.DER))

    def context(self, as_server: bool, trusted: Iterable[bytes] | None) -> ssl.SSLContext:
        """With `trusted` None, as while pairing, the other side's key is not checked."""
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER if as_server else ssl.PROTOCOL_TLS_CLIENT)
        context.minimum_version, context.check_hostname = ssl.TLSVersion.TLSv1_3, False
        context.verify_mode = ssl.CERT_NONE if trusted is None else ssl.CERT_REQUIRED
        if as_server:
            context.num_tickets = 0
        for certificate in trusted or ():
            context.load_verify_locations(cadata=certificate)
        # ssl reads keys only from files, so this one is written under a password that is never stored.
        password, key = secrets.token_hex().encode(), ed25519.Ed25519PrivateKey.from_private_bytes(self.key)
        locked = key.private_bytes(_PEM, _PKCS8, serialization.BestAvailableEncryption(password))
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "identity.pem")
            path.write_bytes(ssl.DER_cert_to_PEM_cert(self.certificate).encode() + locked)
            context.load_cert_chain(path, password=password)
        return context
