import pytest

from tests.selection.crawls import Crawl


@pytest.fixture
def crawl(linkkit):
    return Crawl(linkkit)
