"""A party's key and certificate, and the TLS settings made from them.

There is no certificate authority. A party is whoever holds the key of its certificate in the roster.
"""

import logging
import os
import ssl
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from pathlib import Path

from linkkit._runtime import files
from linkkit.errors import InputError, UsageError, needs_extra

with needs_extra("private", "private link analysis"):
    from cryptography import x509
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
    from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

_log = logging.getLogger(__name__)

_LIFETIME = timedelta(days=3650)
_CLOCK_SKEW = timedelta(days=1)
_MAX_NAME_BYTES = 64  # X.509's limit on a common name


def generate_keys(name: str, folder: Path) -> tuple[Path, Path]:
    """Write `NAME.key`, which only its owner can read, and `NAME.crt`. Neither may exist."""
    if not (name[:1].isalnum() and name.isprintable()) or "/" in name or len(name.encode()) > _MAX_NAME_BYTES:
        raise UsageError(
            f"{name!r} cannot name a party's files; begin with a letter or digit, "
            f"use no '/' and keep within {_MAX_NAME_BYTES} bytes"
        )
    key_file, certificate_file = folder / f"{name}.key", folder / f"{name}.crt"
    for path in (key_file, certificate_file):
        if os.path.lexists(path):
            raise InputError(path, "already exists and is never overwritten; choose another name or `out`")
    if folder.exists() and not folder.is_dir():
        raise InputError(folder, "is a file; `out` names a folder")
    folder.mkdir(parents=True, exist_ok=True)
    key = Ed25519PrivateKey.generate()
    _create_secret(key_file, key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()))
    try:
        files.create(certificate_file, _self_signed(name, key).public_bytes(Encoding.PEM))
    except BaseException:
        key_file.unlink()  # nobody has seen it, and it would bar a second try
        raise
    files.sync_folder(folder)
    return key_file, certificate_file


def read_certificate(path: Path) -> bytes:
    """The DER bytes of the PEM certificate in a file, which must be in date."""
    try:
        certificate = x509.load_pem_x509_certificate(path.read_bytes())
    except ValueError as error:
        raise InputError(path, "is no PEM certificate; name a .crt of 'linkkit private keygen'") from error
    start, end = certificate.not_valid_before_utc, certificate.not_valid_after_utc
    if not start <= datetime.now(UTC) <= end:
        raise InputError(
            path, f"is valid only from {start:%F} to {end:%F}; check the clock, or make a new key"
        )
    return certificate.public_bytes(Encoding.DER)


def tls_context(certificate: Path, key: Path, trusted: Iterable[bytes], *, server: bool) -> ssl.SSLContext:
    """TLS 1.3 in which both ends prove who they are, and only these certificates are trusted."""

    def refuse_passphrase() -> str:
        raise InputError(key, "is locked by a passphrase, which an unattended run cannot give; unlock a copy")

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER if server else ssl.PROTOCOL_TLS_CLIENT)
    context.minimum_version = ssl.TLSVersion.TLSv1_3
    context.check_hostname = False  # the caller compares the whole certificate instead
    context.verify_mode = ssl.CERT_REQUIRED
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # whoever signed it
    context.load_verify_locations(cadata=b"".join(trusted))
    if server:
        context.num_tickets = 0
    try:
        context.load_cert_chain(certificate, key, refuse_passphrase)
    except ssl.SSLError as error:
        raise InputError(key, f"is not the key of {certificate}; check `key` and `party`") from error
    return context


def check_key_file(key: Path) -> None:
    """Check that the key can be read, as OpenSSL's errors name no file. Warn if other users can read it."""
    with key.open("rb") as file:
        if os.fstat(file.fileno()).st_mode & 0o044:
            _log.warning("%s: other users can read this key and pass for its party; chmod it to 600", key)


def _create_secret(path: Path, data: bytes) -> None:
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    try:
        with open(descriptor, "wb") as file:
            file.write(data)
            file.flush()
            files.sync(descriptor)
    except BaseException:
        path.unlink()
        raise


def _self_signed(name: str, key: Ed25519PrivateKey) -> x509.Certificate:
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])
    now, public = datetime.now(UTC), key.public_key()
    return (
        x509.CertificateBuilder()
        .subject_name(subject)
        .issuer_name(subject)
        .public_key(public)
        .serial_number(x509.random_serial_number())
        .not_valid_before(now - _CLOCK_SKEW)
        .not_valid_after(now + _LIFETIME)
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
        # These two tell apart certificates that were made under one name.
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(public), critical=False)
        .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(public), critical=False)
        .sign(key, None)
    )
