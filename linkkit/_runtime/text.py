"""Small pieces of wording that messages, previews and reports share."""


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def printable(text: str) -> str:
    """The text with each character that cannot be printed spelled out as its escape."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
