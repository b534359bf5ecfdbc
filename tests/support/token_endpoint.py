"""An OAuth token endpoint on loopback, whose signed tokens a real broker verifies."""

from __future__ import annotations

import base64
import json
import ssl
import threading
import time
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl

from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding

from tests.localkafka.ports import LOOPBACK

CLIENT_ID, CLIENT_SECRET = "app", "fake-secret"
AUDIENCE, ISSUER = "kafka", "tests"


def _encoded(data):
    raw = data if isinstance(data, bytes) else json.dumps(data).encode()
    return base64.urlsafe_b64encode(raw).decode().rstrip("=")


def _signing_key(stores):
    """Any RSA key will do."""
    pem = (stores / "client.key").read_bytes()
    return serialization.load_pem_private_key(pem, None, unsafe_skip_rsa_key_validation=True)


def key_set(stores):
    numbers = _signing_key(stores).public_key().public_numbers()
    key = {"kty": "RSA", "kid": "1", "alg": "RS256", "use": "sig"}
    return json.dumps({"keys": [{**key, "n": _encoded(numbers.n.to_bytes(256)), "e": _encoded(numbers.e.to_bytes(3))}]})


class TokenEndpoint(ThreadingHTTPServer):
    def __init__(self, stores):
        super().__init__((LOOPBACK, 0), _Handler)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(stores / "broker.pem")
        self.socket = context.wrap_socket(self.socket, server_side=True)
        self.url = f"https://{LOOPBACK}:{self.server_port}/token"
        self.lifetime, self.audience = 600, AUDIENCE
        self.statuses = []
        """Given to the next requests, in place of a token."""
        self.issued, self.forms = [], []
        self._key = _signing_key(stores)
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()

    def issue(self):
        now = int(time.time())
        claims = {"sub": CLIENT_ID, "aud": self.audience, "iss": ISSUER, "iat": now, "exp": now + self.lifetime}
        signed = f"{_encoded({'alg': 'RS256', 'kid': '1'})}.{_encoded({**claims, 'jti': uuid.uuid4().hex})}"
        self.issued.append(f"{signed}.{_encoded(self._key.sign(signed.encode(), padding.PKCS1v15(), hashes.SHA256()))}")
        return self.issued[-1]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.forms.append(dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode())))
        offered = base64.b64decode(self.headers["Authorization"].removeprefix("Basic ")).decode()
        if self.server.statuses:
            self._reply(self.server.statuses.pop(0), {})
        elif offered != f"{CLIENT_ID}:{CLIENT_SECRET}":
            # A careless server, which repeats the secret.
            self._reply(401, {"error": "invalid_client", "error_description": f"Unknown: {offered}"})
        else:
            self._reply(200, {"access_token": self.server.issue(), "expires_in": self.server.lifetime})

    def _reply(self, status, body):
        self.send_response(status)
        self.send_header("Location", "/elsewhere")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *arguments):
        pass
