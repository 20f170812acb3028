from linkkit import api
from linkkit.cli import messages
from linkkit.cli.base import command, wait_option
from linkkit.cli.options import argument


@command
def undo(
    store: str = argument("STORE"), ingest_id: int = argument("ID", type=int), wait: bool = wait_option
) -> None:
    """Take an ingest back.

    The store is then as if that ingest had never been made. 'linkkit info' lists the ids.

    \b
    Example:
      linkkit undo crawl.lk 42
    """
    api.undo(store, ingest_id, wait=wait)
    messages.confirm(f"{store}: ingest {ingest_id} is undone")
