import pytest

from tests.rank.solving import PATHS, taking


@pytest.fixture(params=PATHS)
def path(request):
    with taking(request.param):
        yield request.param
