"""Kerberos (SASL GSSAPI, RFC 4752), through the system's own library."""

from __future__ import annotations

import importlib
import os
import threading
from pathlib import Path
from typing import Any

from .._errors import MissingLibraryError
from .._options.files import read_file
from .._options.sources import OptionSources
from .._protocol.failures import LoginRefused
from .sasl import Exchange, Login

# Kafka protects nothing after the login, so there is no buffer size to name either.
_NO_SECURITY_LAYER = b"\1\0\0\0"


class Kerberos(Login):
    mechanism = "GSSAPI"
    advice = "Check sasl_kerberos_service_name, and that the broker's principal has the host name that we connect to"

    def __init__(self, given: OptionSources) -> None:
        self.service = given.text("sasl_kerberos_service_name") or "kafka"
        self.principal = given.text("sasl_kerberos_principal")
        self.who = self.principal or "the default Kerberos principal"
        self._store: dict[str, str] = {}
        self._lock = threading.Lock()
        if keytab := given.text("sasl_kerberos_keytab"):
            read_file(keytab, f"{keytab}, named by {given.origin('sasl_kerberos_keytab')}")
            # A cache of our own leaves the user's tickets alone. The library refills it from the keytab as they expire.
            self._store = {
                "client_keytab": f"FILE:{Path(keytab).expanduser()}",
                "ccache": f"MEMORY:{os.urandom(8).hex()}",
            }
        elif cache := given.text("sasl_kerberos_cache"):
            self._store = {"ccache": cache}
        try:
            self._gssapi = importlib.import_module("gssapi")
        except ImportError:
            raise MissingLibraryError("gssapi", "for Kerberos") from None

    def exchange(self, host: str) -> Exchange:
        gssapi = self._gssapi
        try:
            with self._lock:
                context = self._context(host)
                token = context.step()
            while not context.complete:
                token = context.step((yield token or b""))
            context.unwrap((yield token or b""))
            yield context.wrap(_NO_SECURITY_LAYER, False).message
        except gssapi.exceptions.GSSError as error:
            cause = "; ".join(error.get_all_statuses(error.min_code or error.maj_code, not error.min_code))
            raise LoginRefused(
                f"Kerberos gave {self.who} no ticket for {self.service}/{host}: {cause}. {self._remedy(host)}"
            ) from None

    def _remedy(self, host: str) -> str:
        source = "the keytab and sasl_kerberos_principal" if "client_keytab" in self._store else "klist, or run kinit"
        remedy = f"Check {source}, and sasl_kerberos_service_name"
        if ":" in host or host.replace(".", "").isdigit():
            return f"Kerberos usually knows a broker by its host name, not its IP address: connect by name. {remedy}"
        return remedy

    def _context(self, host: str) -> Any:
        gssapi = self._gssapi
        kerberos = gssapi.MechType.kerberos
        name = gssapi.Name(self.principal, gssapi.NameType.kerberos_principal) if self.principal else None
        credentials = gssapi.Credentials(name=name, usage="initiate", mechs=[kerberos], store=self._store or None)
        service = gssapi.Name(f"{self.service}@{host}", gssapi.NameType.hostbased_service)
        return gssapi.SecurityContext(name=service, creds=credentials, mech=kerberos, usage="initiate")
