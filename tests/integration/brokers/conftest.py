import pytest

from tests.support.modules import ModuleRunner


@pytest.fixture
def trio(three_brokers, client_of):
    """The second opinion on three_brokers."""
    return client_of(three_brokers)


@pytest.fixture
def on_trio(zygote, three_brokers):
    runner = ModuleRunner(zygote, three_brokers)
    yield runner
    runner.close()
