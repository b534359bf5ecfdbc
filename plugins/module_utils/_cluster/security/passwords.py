"""PLAIN and SCRAM, which delegation tokens use too."""

from __future__ import annotations

from ..._model.errors import ClusterError
from ..protocol import kafka_python
from .sasl import Exchange, Login


class Password(Login):
    def __init__(self, mechanism: str, username: str, password: str, *, delegated: bool = False) -> None:
        self.mechanism, self.username, self.password, self.delegated = mechanism, username, password, delegated
        if delegated:
            self.who = f"the delegation token {username}"
            self.advice = "Check that the token has not expired, and its HMAC in sasl_password"
        else:
            self.who = f"the user {username}"
            self.advice = "Check sasl_username and sasl_password"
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
