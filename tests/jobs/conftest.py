import pytest

from tests.support.jobs import still_life_workspace


@pytest.fixture(scope="session")
def workspace():
    return still_life_workspace()
