"""Makes the keys that Nova used to make. RSA, because old images and Windows passwords need it."""

from datetime import UTC, datetime, timedelta

_BITS = 2048
_CERTIFICATE_LIFE = timedelta(days=3650)


def generate(kind: str) -> tuple[str, str]:
    """The public half, as an OpenSSH key or a certificate, and the private half in PEM."""
    # The catalog loads every module here, and the offline commands must start fast.
    from cryptography import x509
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import rsa
    from cryptography.x509.oid import ExtendedKeyUsageOID

    key = rsa.generate_private_key(65537, _BITS)
    pem = serialization.Encoding.PEM
    private = key.private_bytes(
        pem, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption()
    )
    if kind == "ssh":
        public = key.public_key().public_bytes(
            serialization.Encoding.OpenSSH, serialization.PublicFormat.OpenSSH
        )
        return f"{public.decode()} Generated-by-Hearth", private.decode()
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "Generated-by-Hearth")])
    now = datetime.now(UTC)
    certificate = (
        x509.CertificateBuilder(subject, subject, key.public_key(), x509.random_serial_number())
        .not_valid_before(now)
        .not_valid_after(now + _CERTIFICATE_LIFE)
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.CLIENT_AUTH]), critical=False)
        .sign(key, hashes.SHA256())
    )
    return certificate.public_bytes(pem).decode(), private.decode()
