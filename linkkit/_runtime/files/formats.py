"""What a file's name promises about its format. An output keeps that promise, or is refused."""

import os
from collections.abc import Collection
from pathlib import PurePath

from linkkit.errors import UsageError
from linkkit.options import StrPath

TABLE_FORMATS = ("tsv", "csv", "jsonl", "json", "parquet", "xlsx")
CODECS = {".gz": "gzip", ".zst": "zstd", ".bz2": "bz2"}

# Other programs could not read these if they were compressed as a whole.
_UNCOMPRESSED = ("npz", "xlsx", "png", "pdf")
_SYNONYMS = {"ndjson": "jsonl", "htm": "html", "tab": "tsv", "pq": "parquet"}
# Any other extension, such as .txt, .list or a date, promises nothing.
_WELL_KNOWN = frozenset(
    " ".join([
        *TABLE_FORMATS,
        "xls xlsm xlsb ods numbers doc docx odt rtf ppt pptx pdf tex md html xhtml xml rss yaml yml toml",
        "graphml gexf gml gdf dot gv net pajek mtx graph lkz warc wacz",
        "arrow feather ipc orc avro npy npz mat h5 hdf5 pkl pickle rds rdata dta sav",
        "db sqlite sqlite3 duckdb sql png jpg jpeg gif svg webp eps",
        "zip tar tgz 7z rar xz lzma lz4 br snappy gzip zstd",
    ]).split()
)  # fmt: skip


def codec_of(path: StrPath) -> str | None:
    return CODECS.get(PurePath(path).suffix.lower())


def extension_of(path: StrPath) -> str:
    """The extension in lower case, with its dot. For `x.csv.gz` it is `.csv`."""
    name = PurePath(os.fspath(path).lower())
    return PurePath(name.stem).suffix if name.suffix in CODECS else name.suffix


def format_of(path: StrPath, formats: Collection[str]) -> str | None:
    """Which of `formats` the name promises, or None if it promises nothing. Any other format is refused."""
    extension = extension_of(path)[1:]
    format = _SYNONYMS.get(extension, extension)
    if format in _UNCOMPRESSED and codec_of(path):
        raise UsageError(f"{os.fspath(path)}: .{format} cannot be compressed; drop the last extension")
    if format in formats:
        return format
    if format in _WELL_KNOWN:
        choices = ", ".join(f".{name}" for name in formats) or ".txt"
        raise UsageError(f"{os.fspath(path)}: this cannot be written as .{extension}; name it {choices}")
    return None
