import pytest

from tests.support.engines import fake_engine, small_workspace


@pytest.fixture
def engine():
    with fake_engine(workspace=small_workspace()) as engine:
        yield engine
