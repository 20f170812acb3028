"""Build `docs-crawl`, a real URL edge list, from Debian's HTML documentation packages.

    python -m benchmarks.docs_crawl OUT_DIR        (needs apt-get, dpkg and the warc extra)

Each package's pages get the address at which its makers publish them. Every <a href> becomes
a row, resolved against its page and otherwise as written: fragments, repeats, self links and
mailto: links stay in, as they do in a crawler's raw output.

Writes OUT_DIR/docs-crawl.tsv (source, target, rel) and keeps the pages in OUT_DIR/sites/.
"""

import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote, urljoin

from selectolax.lexbor import LexborHTMLParser

from linkkit._runtime import files

# package: (its folder of pages under usr/share/doc, the pages' public address)
SITES = {
    "apache2-doc": ("apache2-doc/manual", "https://httpd.apache.org/docs/2.4/"),
    "cmake-doc": ("cmake-data/html", "https://cmake.org/cmake/help/latest/"),
    "debian-handbook": ("debian-handbook/html", "https://debian-handbook.info/browse/"),
    "git-doc": ("git-doc", "https://git-scm.com/docs/"),
    "linux-doc-6.1": ("linux-doc-6.1/html", "https://www.kernel.org/doc/html/latest/"),
    "openjdk-17-doc": ("openjdk-17-jre-headless/api", "https://docs.oracle.com/en/java/javase/17/docs/api/"),
    "postgresql-doc-15": ("postgresql-doc-15/html", "https://www.postgresql.org/docs/current/"),
    "python-aiohttp-doc": ("python-aiohttp-doc/html", "https://docs.aiohttp.org/en/stable/"),
    "python-attr-doc": ("python-attr-doc/html", "https://www.attrs.org/en/stable/"),
    "python-click-doc": ("python-click-doc/html", "https://click.palletsprojects.com/en/8.1.x/"),
    "python-cryptography-doc": ("python-cryptography-doc/html", "https://cryptography.io/en/latest/"),
    "python-dask-doc": ("python-dask-doc/html", "https://docs.dask.org/en/latest/"),
    "python-django-doc": ("python-django-doc/html", "https://docs.djangoproject.com/en/3.2/"),
    "python-flask-doc": ("python-flask-doc/html", "https://flask.palletsprojects.com/en/2.2.x/"),
    "python-h5py-doc": ("python-h5py-doc/html", "https://docs.h5py.org/en/stable/"),
    "python-hypothesis-doc": ("python-hypothesis-doc/html", "https://hypothesis.readthedocs.io/en/latest/"),
    "python-jinja2-doc": ("python-jinja2-doc/html", "https://jinja.palletsprojects.com/en/3.1.x/"),
    "python-pandas-doc": ("python-pandas-doc/html", "https://pandas.pydata.org/docs/"),
    "python-pytest-doc": ("python-pytest-doc/html", "https://docs.pytest.org/en/stable/"),
    "python-requests-doc": ("python-requests-doc/html", "https://requests.readthedocs.io/en/latest/"),
    "python-scipy-doc": ("python-scipy-doc/html", "https://docs.scipy.org/doc/scipy/"),
    "python-scrapy-doc": ("python-scrapy-doc/html", "https://docs.scrapy.org/en/latest/"),
    "python-sklearn-doc": ("python-sklearn-doc/html", "https://scikit-learn.org/stable/"),
    "python-sqlalchemy-doc": ("python-sqlalchemy-doc/html", "https://docs.sqlalchemy.org/en/14/"),
    "python-tornado-doc": ("python-tornado-doc/html", "https://www.tornadoweb.org/en/stable/"),
    "python-werkzeug-doc": ("python-werkzeug-doc/html", "https://werkzeug.palletsprojects.com/en/2.2.x/"),
    "python-xarray-doc": ("python-xarray-doc/html", "https://docs.xarray.dev/en/stable/"),
    "python3.11-doc": ("python3.11/html", "https://docs.python.org/3/"),
    "rust-doc": ("rust-doc/html", "https://doc.rust-lang.org/stable/"),
    "sphinx-doc": ("sphinx-doc/html", "https://www.sphinx-doc.org/en/master/"),
    "sqlite3-doc": ("sqlite3", "https://www.sqlite.org/"),
}


def unpack(package: str, sites: Path) -> Path:
    root = sites / package
    if not root.exists():
        subprocess.run(["apt-get", "-qq", "download", package], cwd=sites, check=True)
        (deb,) = sites.glob(f"{package}_*.deb")
        subprocess.run(["dpkg", "-x", deb, root], check=True)
        deb.unlink()
    return root / "usr/share/doc"


def rows(folder: Path, base: str) -> Iterator[str]:
    for page in sorted(folder.rglob("*.html")):
        if page.is_symlink() or not page.is_file():
            continue
        source = base + quote(page.relative_to(folder).as_posix())
        for anchor in LexborHTMLParser(page.read_bytes()).css("a[href]"):
            href = " ".join((anchor.attributes["href"] or "").split())
            rel = " ".join((anchor.attributes.get("rel") or "").split())
            try:
                target = urljoin(source, href)
            except ValueError:
                target = href
            if '"' not in target:
                yield f"{source}\t{target}\t{rel}\n"


def main(out: Path) -> None:
    sites = out.resolve() / "sites"
    sites.mkdir(parents=True, exist_ok=True)
    with files.replacing(out / "docs-crawl.tsv") as tsv:
        tsv.write(b"source\ttarget\trel\n")
        for package, (folder, base) in SITES.items():
            print(package, file=sys.stderr)
            tsv.writelines(row.encode() for row in rows(unpack(package, sites) / folder, base))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
