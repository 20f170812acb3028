import json
from pathlib import Path

from linkkit._runtime import files


def as_format_1(store="s.lk"):
    """Format 1's manifest lacks the commit's fields, and has no copy."""
    body = json.loads(Path(store, "manifest.json").read_text())
    kept = ("kind", "next_id", "ingests", "merged_segments", "files")
    body = {"format_version": 1, **{key: body[key] for key in kept}}
    body["checksum"] = files.checksum(json.dumps(body).encode())
    Path(store, "manifest.json").write_text(json.dumps(body))
    for copy in Path(store, "facts").glob("commit-*"):
        copy.unlink()
