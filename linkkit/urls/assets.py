"""Which URLs name a page's assets rather than pages or documents, judged by the ending of the path."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime.arrays import Bools, to_numpy

_ENDINGS = {
    "images": "apng avif bmp cur gif heic ico jfif jpe jpeg jpg png psd svg svgz tif tiff webp",
    "media": "3gp aac avi flac flv m3u8 m4a m4v mid mkv mov mp3 mp4 mpeg mpg oga ogg ogv opus swf wav webm "
    "wma wmv",
    "fonts": "eot otf ttf woff woff2",
    "styles and scripts": "css js mjs wasm webmanifest",
    "archives": "7z apk bz2 deb dmg exe gz iso jar msi rar rpm tar tgz whl xz zip zst",
}
_ENDING = "|".join(" ".join(_ENDINGS.values()).split())
_ASSET = rf"^https?://[^/?]*/[^?]*\.(?i:{_ENDING})(?:\?|$)"


def are_assets(urls: pa.Array) -> Bools:
    return to_numpy(pc.match_substring_regex(urls, _ASSET))


def is_asset(url: str) -> bool:
    return bool(re.match(_ASSET, url))
