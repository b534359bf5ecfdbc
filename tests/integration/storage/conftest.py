"""The servers that stand for Azure, Google and Amazon."""

import shutil

import pytest

from tests.localkafka.azurite import Azurite
from tests.localkafka.xml_bucket import XmlBucket


@pytest.fixture(scope="session")
def azure():
    if not shutil.which("npm"):
        pytest.skip("Azurite needs npm and node")
    with Azurite() as server:
        yield server


@pytest.fixture
def gcs():
    with XmlBucket("gs") as server:
        yield server


@pytest.fixture
def amazon():
    with XmlBucket("s3") as server:
        yield server


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "storage"


@pytest.fixture(
    params=["folder", "s3", pytest.param("azure", marks=pytest.mark.long), "gcs", "encrypted folder", "encrypted s3"]
)
def place(request, folder):
    """A task's options for an unused storage of each kind."""
    encrypted, _space, kind = request.param.rpartition(" ")
    key = {"encryption_key": "a key for these tests only"} if encrypted else {}
    if kind == "folder":
        return {"storage": str(folder), **key}
    server = request.getfixturevalue(kind)
    return {"storage": server.url(), "storage_options": server.storage_options, **key}
