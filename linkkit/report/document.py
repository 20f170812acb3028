"""The frame of an HTML report. It has no script, and its policy forbids loading anything."""

from collections.abc import Iterable
from html import escape

from linkkit.writers.text import visible

_HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">"""
_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #222; background: #fff; max-width: 62rem;
  margin: 2rem auto; padding: 0 1rem; }
h1 { overflow-wrap: anywhere; line-height: 1.2; }
h2 { margin: 2.5rem 0 0; }
p { color: #555; }
.table { overflow-x: auto; }
table { border-collapse: collapse; width: 100%; font-size: 14px; font-variant-numeric: tabular-nums; }
th, td { padding: .2rem .6rem; border-bottom: 1px solid #e4e4e4; }"""


def document(title: str, style: str, body: Iterable[str]) -> str:
    """`title` is plain text, `style` is the report's own CSS, and `body` is HTML."""
    title = as_html(title)
    head = [_HEAD, f"<style>{_STYLE}{style}</style>", f"<title>{title}</title>"]
    return "\n".join([*head, f"<h1>{title}</h1>", *body, "</html>\n"])


def as_html(text: str) -> str:
    """Text that stays text, whatever markup or control characters it holds."""
    return escape(visible(text))
