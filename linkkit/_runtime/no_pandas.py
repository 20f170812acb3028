"""Where pandas is installed, pyarrow imports it on first use, which can take longer than a whole command."""

import sys


class _Refusal:
    def find_spec(self, name: str, *_: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name)


def hide_pandas_from_arrow() -> None:
    """Let pyarrow look for pandas once and not find it. pandas can still be imported afterwards.

    Call this only in linkkit's own processes, because pyarrow will no longer recognise a DataFrame.
    """
    import pyarrow as pa

    sys.meta_path.insert(0, refusal := _Refusal())
    try:
        pa.array([0])
    finally:
        sys.meta_path.remove(refusal)
