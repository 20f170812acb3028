from linkkit import api
from linkkit.cli import argument, command, confirm, wait_option


@command
def compact(store: str = argument("STORE"), wait: bool = wait_option) -> None:
    """Merge old ingests and drop superseded rows.

    No result changes. The last 7 ingests are left apart and can still be undone; older ones cannot.

    $ linkkit compact crawl.lk
    """
    merged = api.compact(store, wait=wait)
    confirm(f"{store}: merged {merged:,} ingests" if merged else f"{store}: no ingest is old enough to merge")
