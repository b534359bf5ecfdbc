"""Microsoft's Azure Blob Storage emulator (Azurite) on loopback."""

from __future__ import annotations

import base64
import hmac
import os
import subprocess
import time
import urllib.request
import uuid
from pathlib import Path
from urllib.parse import urlencode

from .downloads import cached
from .ports import LOOPBACK, free_port
from .processes import OwnedFolder, Server

VERSION = "3.35.0"
ACCOUNT, CONTAINER = "localtests", "backups"
KEY = base64.b64encode(b"a key for local tests only").decode()
SAS_VERSION, EXPIRY = "2019-12-12", "2099-01-01T00:00:00Z"
START_TIMEOUT = 120


def _install(folder: Path) -> None:
    command = ["npm", "install", "--no-audit", "--no-fund", "--ignore-scripts", "--prefix", str(folder)]
    subprocess.run([*command, f"azurite@{VERSION}"], check=True, capture_output=True)


def _sas(signed, **fields):
    signature = base64.b64encode(hmac.digest(base64.b64decode(KEY), "\n".join(signed).encode(), "sha256"))
    return urlencode({"sv": SAS_VERSION, "se": EXPIRY, "sig": signature, **fields})


class Azurite:
    """One account with one container. It needs `npm` and `node`."""

    def __enter__(self):
        program = cached(f"azurite-{VERSION}", "Azurite", _install) / "node_modules/.bin/azurite-blob"
        self._folder, port = OwnedFolder(), free_port()
        self.endpoint = f"http://{LOOPBACK}:{port}/{ACCOUNT}"
        self.storage_options = {"endpoint": self.endpoint, "account_name": ACCOUNT, "account_key": KEY}
        server = Server(self._folder.path)
        flags = ["--inMemoryPersistence", "--disableTelemetry", "--skipApiVersionCheck", "--silent"]
        server.spawn(
            [str(program), "--blobHost", LOOPBACK, "--blobPort", str(port), *flags],
            env={"PATH": os.environ["PATH"], "AZURITE_ACCOUNTS": f"{ACCOUNT}:{KEY}"},
        )
        deadline = time.monotonic() + START_TIMEOUT
        while "successfully listens" not in server.log():
            if time.monotonic() > deadline or not server.process:
                log = server.log()
                self._folder.close()
                raise RuntimeError(f"Azurite did not start:\n{log[-4000:]}")
            time.sleep(0.1)
        self._put(CONTAINER, "restype=container")
        return self

    def __exit__(self, *exception):
        self._folder.close()

    def url(self):
        """A storage URL that nobody has used."""
        return f"az://{CONTAINER}/{uuid.uuid4().hex[:12]}"

    def options_with(self, permissions):
        """With the container's shared access signature in place of the key. `racwl` lacks the right to delete."""
        resource = f"/blob/{ACCOUNT}/{CONTAINER}"
        signed = [permissions, "", EXPIRY, resource, "", "", "", SAS_VERSION, "c", *[""] * 6]
        return {"endpoint": self.endpoint, "account_name": ACCOUNT, "sas_key": _sas(signed, sr="c", sp=permissions)}

    def archive(self, url):
        """Move one blob to the Archive tier."""
        self._put(url.removeprefix("az://"), "comp=tier", {"x-ms-access-tier": "Archive"})

    def _put(self, path, query, headers=None):
        signed = [ACCOUNT, "rwc", "b", "sco", "", EXPIRY, "", "", SAS_VERSION, ""]
        url = f"{self.endpoint}/{path}?{query}&{_sas(signed, ss='b', srt='sco', sp='rwc')}"
        request = urllib.request.Request(url, headers=headers or {}, method="PUT")
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request).close()
