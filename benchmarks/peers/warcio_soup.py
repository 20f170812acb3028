"""The links in a WARC file as TSV, by warcio and BeautifulSoup with lxml, keeping only the tags needed.

Usage: python warcio_soup.py CRAWL.warc.gz [PROCESSES] > links.tsv
"""

import sys
import warnings
from contextlib import nullcontext, suppress
from multiprocessing import Pool
from urllib.parse import urljoin

from bs4 import BeautifulSoup, SoupStrainer
from warcio.archiveiterator import ArchiveIterator

TAGS = SoupStrainer(["a", "area", "base", "meta"])
warnings.simplefilter("ignore")


def pages(path):
    with open(path, "rb") as file:
        for record in ArchiveIterator(file):
            if record.rec_type == "response" and "html" in record.http_headers.get_header("Content-Type", ""):
                yield record.rec_headers.get_header("WARC-Target-URI"), record.content_stream().read()


def rows(page):
    url, body = page
    soup = BeautifulSoup(body, "lxml", parse_only=TAGS, from_encoding="utf-8")
    base = urljoin(url, tag["href"]) if (tag := soup.find("base", href=True)) else url
    robots = soup.find("meta", attrs={"name": "robots"})
    everywhere = "nofollow" if robots and "nofollow" in robots.get("content", "").lower() else ""
    lines = []
    for link in soup.find_all(["a", "area"], href=True):
        with suppress(ValueError):
            target = urljoin(base, link["href"].strip())
            lines.append(f"{url}\t{target}\t{everywhere or ' '.join(link.get('rel', []))}\n")
    return "".join(lines)


if __name__ == "__main__":
    processes = int(sys.argv[2]) if len(sys.argv) > 2 else 1
    print("source\ttarget\trel")
    with Pool(processes) if processes > 1 else nullcontext() as pool:
        sys.stdout.writelines(
            pool.imap(rows, pages(sys.argv[1]), 16) if pool else map(rows, pages(sys.argv[1]))
        )
