"""TLS: the settings, the handshake, and what its failures mean."""

from __future__ import annotations

import re
import socket
import ssl
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from .._errors import ClusterError, InputError
from .._options.sources import OptionSources
from .._protocol.address import Address
from . import stores

_VERSIONS = {"tlsv1.2": ssl.TLSVersion.TLSv1_2, "tlsv1.3": ssl.TLSVersion.TLSv1_3}
# OpenSSL's codes for why a certificate failed.
_NOT_YET_VALID, _EXPIRED, _REVOKED = 9, 10, 23
_UNKNOWN_AUTHORITY = (2, 7, 18, 19, 20, 21)
_WRONG_NAME = (62, 64)


@dataclass(eq=False, repr=False)
class Tls:
    authorities: str | None
    """In PEM; None for the system's."""
    identity: stores.Identity | None
    verify: bool
    check_hostname: bool
    revocation_lists: str | None
    versions: list[ssl.TLSVersion]
    ciphers: str
    """For TLS 1.2, in OpenSSL's notation; empty for the default."""
    suites: list[str]
    """For TLS 1.3; empty for any."""
    _context: ssl.SSLContext = field(init=False)

    def __post_init__(self) -> None:
        self._context = context = client_context(self.authorities, verify=self.verify, system=not self.authorities)
        context.check_hostname = self.verify and self.check_hostname
        context.minimum_version, context.maximum_version = min(self.versions), max(self.versions)
        with _refusing("The ciphers asked for"):
            if self.ciphers:
                context.set_ciphers(self.ciphers)
        if self.revocation_lists:
            with _refusing("ssl_crlfile"), _as_file(self.revocation_lists) as path:
                context.load_verify_locations(path)
            context.verify_flags |= ssl.VERIFY_CRL_CHECK_LEAF
        if self.identity:
            # Python takes a key only from a file. Even after a SIGKILL, this one would be of no use to anybody.
            with _refusing("client_cert"), _as_file(self.identity.encrypted_key + self.identity.chain) as path:
                context.load_cert_chain(path, password=self.identity.password)

    def wrap(self, plain: socket.socket, address: Address) -> socket.socket:
        """Raises OSError, which `explain` may have words for."""
        secured = self._context.wrap_socket(plain, server_hostname=address.host.partition("%")[0].rstrip("."))
        suite = (secured.cipher() or ("",))[0]
        if self.suites and secured.version() == "TLSv1.3" and suite not in self.suites:
            secured.close()
            raise ClusterError(
                f"The broker at {address} chose the cipher {suite}, which ssl.cipher.suites leaves out. "
                "Python cannot narrow its offer in TLS 1.3: add that cipher, or list only ciphers of TLS 1.2"
            )
        return secured

    def explain(self, error: OSError, address: Address) -> str | None:
        """The cause, if the error is one that trying again would not cure."""
        if isinstance(error, ssl.SSLCertVerificationError):
            return certificate_problem(error, f"the broker at {address}", address.host)
        reason = str(getattr(error, "reason", None) or "")
        if "ALERT" not in reason or "INTERNAL_ERROR" in reason:
            return None
        alert = reason.partition("ALERT_")[2].lower().replace("_", " ")
        if re.search("CERTIFICATE|UNKNOWN_CA", reason):
            return f"The broker at {address} {self.client_certificate_advice} (TLS alert: {alert})"
        return (
            f"The broker at {address} ended the TLS handshake (TLS alert: {alert}). Either it shares no TLS version "
            f"or cipher with us (ssl_supported_protocols, ssl_ciphers), or it {self.client_certificate_advice}"
        )

    @property
    def client_certificate_advice(self) -> str:
        if self.identity is None:
            return "requires a client certificate. Set client_cert and client_key"
        return f"does not accept the client certificate {self.identity.description}. Check its dates and its issuer"


def resolve_tls(given: OptionSources) -> Tls:
    ciphers, suites, versions = given.text("ssl_ciphers") or "", [], _versions(given)
    if ciphers.startswith(("TLS_", "SSL_")) and ":" not in ciphers:
        names = given.words("ssl_ciphers")
        suites = [name for name in names if "_WITH_" not in name]
        ciphers = ":".join(_openssl_name(name) for name in names if "_WITH_" in name)
        versions = [each for each in versions if (suites if each == ssl.TLSVersion.TLSv1_3 else ciphers)]
    if not versions:
        settings = ("ssl_supported_protocols", "ssl_newest_protocol", "ssl_ciphers")
        origins = " and ".join(given.origin(option) for option in settings if given.raw(option))
        raise InputError(f"No TLS version is left by {origins}. Only TLSv1.2 and TLSv1.3 are safe to use")
    verify = given.flag("validate_certs", True)
    if not verify and given.raw("ssl_crlfile"):
        raise InputError("ssl_crlfile cannot be honoured with validate_certs: false. Remove one")
    return Tls(
        authorities=stores.authorities(given, "ca_path", "ca_password"),
        identity=stores.identity(given),
        verify=verify,
        check_hostname=given.flag("ssl_check_hostname", True),
        revocation_lists=stores.revocation_lists(given),
        versions=versions,
        ciphers=ciphers,
        suites=suites,
    )


def client_context(authorities: str | None, *, verify: bool, system: bool) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    # As in Java, any certificate in the trust store is an anchor, be it a root or not.
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    if not verify:
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    elif system:
        context.load_default_certs()
    if authorities:
        with _refusing("The trusted certificates (ca_path)"):
            context.load_verify_locations(cadata=authorities)
    return context


def certificate_problem(error: ssl.SSLCertVerificationError, server: str, host: str) -> str:
    if error.verify_code in _UNKNOWN_AUTHORITY:
        problem = f"comes from an unknown certificate authority ({error.verify_message}). Set ca_path to that authority"
    elif error.verify_code in _WRONG_NAME:
        problem = f"is not for the host name {host}. Connect by a name that it lists, or have this one added to it"
    elif error.verify_code == _EXPIRED:
        problem = "has expired, or its authority's has. Have it renewed, or check this host's clock"
    elif error.verify_code == _NOT_YET_VALID:
        problem = "is not valid yet. Check this host's clock"
    elif error.verify_code == _REVOKED:
        problem = "is revoked, according to ssl_crlfile"
    else:
        problem = f"cannot be verified: {error.verify_message}"
    return f"The TLS certificate of {server} {problem}"


def speaks_tls(plain: socket.socket, host: str) -> bool:
    """Whether a server answers a TLS greeting in kind. Nothing else is sent."""
    try:
        with suppress(ssl.SSLCertVerificationError):
            ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).wrap_socket(plain, server_hostname=host).close()
    except (OSError, ValueError):
        return False
    return True


def _versions(given: OptionSources) -> list[ssl.TLSVersion]:
    names = [name.lower() for name in given.words("ssl_supported_protocols")] or list(_VERSIONS)
    newest = (given.text("ssl_newest_protocol") or "").lower()
    if newest.startswith("tlsv"):
        names = [name for name in names if name <= newest]
    return [version for name, version in _VERSIONS.items() if name in names]


def _openssl_name(standard: str) -> str:
    """TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256 is ECDHE-RSA-AES128-GCM-SHA256."""
    name = re.sub(r"^(TLS|SSL)_(RSA_)?|WITH_|CBC_|(?<=POLY1305)_SHA256", "", standard)
    return name.replace("AES_", "AES").replace("_", "-")


@contextmanager
def _refusing(what: str) -> Iterator[None]:
    try:
        yield
    except ssl.SSLError as error:
        cause = getattr(error, "reason", None) or error.args[0]
        raise InputError(f"{what} cannot be used: {str(cause).lower().replace('_', ' ').rstrip('.')}") from None


@contextmanager
def _as_file(text: str) -> Iterator[str]:
    with tempfile.NamedTemporaryFile("w", suffix=".pem") as file:
        file.write(text)
        file.flush()
        yield file.name
