"""PLAIN and SCRAM, which delegation tokens use too."""

from __future__ import annotations

from .._errors import ClusterError
from .._options.sources import OptionSources
from .._protocol.messages import kafka_python
from .sasl import Exchange, Login


class Password(Login):
    def __init__(self, mechanism: str, given: OptionSources, *, delegated: bool) -> None:
        self.mechanism, self.delegated = mechanism, delegated
        self.username = given.required("sasl_username", mechanism)
        self.password = given.required("sasl_password", mechanism)
        # With three sources, the one in force may not be the one that the user has in mind.
        source = given.origin("sasl_password")
        if delegated:
            self.who = f"the delegation token {self.username}"
            self.advice = f"Check that the token has not expired, and its HMAC in {source}"
        else:
            self.who = f"the user {self.username}"
            self.advice = f"Check that name and {source}"
            if mechanism != "PLAIN":
                self.advice += ", and that the user has a password for this mechanism"

    def exchange(self, host: str) -> Exchange:
        if self.mechanism == "PLAIN":
            yield f"\0{self.username}\0{self.password}".encode()
            return
        # kafka-python neither escapes names nor sends extensions.
        name = self.username.replace("=", "=3D").replace(",", "=2C")
        extension = b",tokenauth=true" if self.delegated else b""
        scram = kafka_python("net.sasl.scram").ScramClient(name, self.password, self.mechanism)
        first = scram.first_message() + extension
        scram.auth_message += extension
        try:
            scram.process_server_first_message((yield first))
            scram.process_server_final_message((yield scram.final_message()))
        except (ValueError, KeyError) as error:
            raise ClusterError(f"{host} did not prove that it knows the SCRAM password: {error}") from None
