from linkkit import api
from linkkit.cli import messages
from linkkit.cli.base import command, wait_option
from linkkit.cli.options import argument


@command
def repair(store: str = argument("STORE"), wait: bool = wait_option) -> None:
    """Rebuild a store's lost or outdated manifest.

    It works from the files in the store, deletes no facts, and then verifies the store.

    \b
    Example:
      linkkit repair crawl.lk
    """
    messages.confirm(f"{store}: sound, with {len(api.repair(store, wait=wait)):,} ingests")
