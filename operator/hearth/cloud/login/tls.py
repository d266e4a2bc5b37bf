"""Whom a cloud's connections trust, and the certificate that they show. All of it comes from the Secret."""

import re
import ssl
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from hearth.cloud.login.clouds_file import decode, invalid

_BLOCK = re.compile(r"-----BEGIN ([A-Z ]+)-----[\w\s+/=]+-----END \1-----", re.ASCII)
# Where systems keep their own authorities. To name one of these is to trust the system's.
_SYSTEM_AUTHORITIES = (
    "/etc/ssl/certs",
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/ssl/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
)


@dataclass(frozen=True, slots=True)
class Tls:
    """The texts are PEM. Without `authorities`, the system's are trusted."""

    verify: bool = True
    authorities: str = field(default="", repr=False)
    certificate_and_key: str = field(default="", repr=False)
    with_system: bool = False
    """The system's are trusted beside `authorities`."""

    @classmethod
    def of(cls, settings: Mapping[str, Any], cacert: bytes, certificate: bytes, key: bytes) -> Self:
        """Raises `CredentialsInvalid`. No path in `settings` is ever opened."""
        verify = str(settings["verify"]).lower()  # It may also be the path of the authorities.
        checks = verify != "false" and not settings.get("insecure")
        tls = cls(checks, authorities_in(cacert, "The Secret's cacert"), _client(certificate, key))
        path = str(settings["cacert"] or verify).rstrip("/")
        if tls.verify and not tls.authorities and path not in ("true", *_SYSTEM_AUTHORITIES):
            advice = "Put the CA's PEM text in the Secret under the key cacert."
            raise _names_a_file("cacert" if settings["cacert"] else "verify", advice)
        if not tls.certificate_and_key and (settings["cert"] or settings["key"]):
            advice = "Put the client certificate and its key in the Secret, under tls.crt and tls.key."
            raise _names_a_file("cert" if settings["cert"] else "key", advice)
        return tls

    def context(self) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        if not self.verify:
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        elif self.authorities:
            context.load_verify_locations(cadata=self.authorities)
            context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
        if self.verify and (self.with_system or not self.authorities):
            context.load_default_certs()
        if self.certificate_and_key:
            _load_client(context, self.certificate_and_key)
        return context


def _names_a_file(key: str, advice: str) -> Exception:
    return invalid(f"{key} in clouds.yaml names a file, which the operator does not read. {advice}")


def _blocks(text: str, kind: str) -> str:
    """Empty if one is damaged. Bundles have comments between the blocks, and Python takes only ASCII."""
    blocks = [found[0] for found in _BLOCK.finditer(text) if re.fullmatch(kind, found[1])]
    whole = len(blocks) == len(re.findall(f"-----BEGIN {kind}-----", text))
    return "".join(f"{line.strip()}\n" for block in blocks for line in block.splitlines()) if whole else ""


def authorities_in(cacert: bytes, name: str) -> str:
    if not (text := decode(cacert, "cacert")).strip():
        return ""
    try:
        pem = _blocks(text, "CERTIFICATE")
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=pem)
    except (ssl.SSLError, ValueError):
        raise invalid(f"{name} is not a sequence of PEM certificates.") from None
    return pem


def _client(certificate: bytes, key: bytes) -> str:
    chain, secret = decode(certificate, "tls.crt").strip(), decode(key, "tls.key").strip()
    if not (chain or secret):
        return ""
    if "ENCRYPTED" in (secret := secret or chain):
        raise invalid("The Secret's tls.key has a passphrase. Store it without one.")
    parts = _blocks(chain, "CERTIFICATE"), _blocks(secret, "(?:[A-Z]+ )?PRIVATE KEY")
    if not all(parts):
        lacking = "a PEM private key under tls.key" if parts[0] else "a PEM certificate under tls.crt"
        raise invalid(f"A client certificate needs both tls.crt and tls.key, and the Secret lacks {lacking}.")
    try:
        _load_client(ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT), "".join(parts))
    except ssl.SSLError as error:
        raise invalid(f"The Secret's tls.crt and tls.key are not a usable pair: {error.reason}.") from None
    return "".join(parts)


def _load_client(context: ssl.SSLContext, pem: str) -> None:
    """Python takes a key from a file only. Nobody else can enter this folder."""
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "client.pem")).write_text(pem)
        context.load_cert_chain(path, password="")
