from linkkit import api
from linkkit.cli import messages
from linkkit.cli.base import command
from linkkit.cli.options import argument


@command
def verify(store: str = argument("STORE")) -> None:
    """Check every checksum in a store.

    Exits with 3 and names the files if facts are damaged or the manifest is out of date. A damaged
    derived file only gets a warning: it is removed, and built again when it is next needed.

    \b
    Example:
      linkkit verify crawl.lk
    """
    api.verify(store)
    messages.confirm(f"{store}: sound")
