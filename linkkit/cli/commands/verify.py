from linkkit import api
from linkkit.cli import argument, command, confirm


@command
def verify(store: str = argument("STORE")) -> None:
    """Check every checksum in a store.

    Exits with 3 and names the files if facts are damaged or the manifest is out of date. A damaged
    derived file only gets a warning: it is removed, and built again when it is next needed.

    $ linkkit verify crawl.lk
    """
    api.verify(store)
    confirm(f"{store}: sound")
