from linkkit import api
from linkkit.cli import argument, command, confirm, wait_option


@command
def repair(store: str = argument("STORE"), wait: bool = wait_option) -> None:
    """Rebuild a store's lost or outdated manifest.

    It works from the files in the store, deletes no facts, and then verifies the store.

    $ linkkit repair crawl.lk
    """
    confirm(f"{store}: sound, with {len(api.repair(store, wait=wait)):,} ingests")
