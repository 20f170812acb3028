from linkkit import api
from linkkit.cli import argument, command, confirm, wait_option


@command
def undo(
    store: str = argument("STORE"), ingest_id: int = argument("ID", type=int), wait: bool = wait_option
) -> None:
    """Take an ingest back.

    The store is then as if that ingest had never been made. 'linkkit info' lists the ids.

    $ linkkit undo crawl.lk 42
    """
    api.undo(store, ingest_id, wait=wait)
    confirm(f"{store}: ingest {ingest_id} is undone")
