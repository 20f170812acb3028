import pytest

from tests.private.parties import Parties


@pytest.fixture
def parties(tmp_path):
    """Three parties and twelve nodes, `ann-1` to `cyd-4`, in the folder in which `linkkit` runs."""
    return Parties.set_up(tmp_path)
