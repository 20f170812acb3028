import pytest

from linkkit.readers.io import chunks
from tests.readers.reading import read_path


@pytest.fixture
def write(tmp_path):
    def to_file(content, name="input"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return str(path)

    return to_file


@pytest.fixture
def read(write):
    """Read some content from a file whose name gives nothing away."""
    return lambda content, **options: read_path(write(content), **options)


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr(chunks, "CHUNK_BYTES", 97)
