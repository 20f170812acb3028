"""An audit of a site with a million links, and a pandas frame of ten million links to PageRank.

python -m benchmarks.audit [SCALE]
"""

import json
import sys
from pathlib import Path

import igraph
import numpy as np
import pandas as pd

import linkkit
from benchmarks.harness import LINKKIT, WORK, medians, report, time_call, time_process

FOLDER = WORK / "audit"
ORIGIN = "https://www.shop.example"
SITE_PAGES, LINKS_PER_PAGE, MENU_LINKS = 100_000, 10, 3
FRAME_NODES, FRAME_LINKS = 1_000_000, 10_000_000


def main(scale: float) -> None:
    FOLDER.mkdir(parents=True, exist_ok=True)
    audit(int(SITE_PAGES * scale))
    for shape in ("web-like", "random"):
        frame_to_scores(shape, int(FRAME_NODES * scale), int(FRAME_LINKS * scale))


def audit(pages: int) -> None:
    """The whole process, from an export with anchors and statuses to each form of the result."""
    export, broken = site_export(pages)
    command = [*LINKKIT, "audit", export, "--home", f"{ORIGIN}/"]
    time_process([*command, "--json"], FOLDER / "audit.json")
    found = json.loads((FOLDER / "audit.json").read_text())
    assert {(link["source"], link["target"]) for link in found["broken"]} == broken
    size = f"{pages * LINKS_PER_PAGE:,} links, {export.stat().st_size / 1e6:.0f} MB"
    for form, options in {"HTML": ["-o", FOLDER / "report.html"], "JSON": ["--json"]}.items():
        run = {"linkkit": lambda options=options: time_process([*command, *options])}
        report(f"audit to {form}, a Screaming Frog export of {size}", medians(run))


def site_export(pages: int) -> tuple[Path, set[tuple[str, str]]]:
    """A site in Screaming Frog's layout, and its broken links.

    Of the links outside the menu, 1% are broken, 2% redirect and 5% leave the site.
    """
    random, odd = np.random.default_rng(0), max(pages // 50, MENU_LINKS)
    urls = np.array(
        [
            f"{ORIGIN}/",
            *(f"{ORIGIN}/category-{page % 12}/product-{page}.html" for page in range(1, pages)),
            *(f"{ORIGIN}/removed/{number}" for number in range(odd)),
            *(f"{ORIGIN}/moved/{number}" for number in range(odd)),
            *(f"https://partner-{number}.example/" for number in range(odd)),
        ],
        object,
    )
    statuses = np.repeat([200, 404, 301, 200], [pages, odd, odd, odd])
    targets = (pages * random.random((pages, LINKS_PER_PAGE)) ** 2).astype(np.int64)
    kinds = random.choice(4, targets.shape, p=[0.92, 0.01, 0.02, 0.05])
    targets = np.where(kinds, pages + (kinds - 1) * odd + random.integers(odd, size=kinds.shape), targets)
    targets[:, :MENU_LINKS] = np.arange(MENU_LINKS)
    sources = np.concatenate([np.repeat(np.arange(pages), LINKS_PER_PAGE), pages + odd + np.arange(odd)])
    targets = np.concatenate([targets.ravel(), random.integers(pages, size=odd)])
    path = FOLDER / f"site-{pages}.csv"
    if not path.exists():
        columns = {
            "Type": np.where(sources < pages, "Hyperlink", "HTTP Redirect"),
            "Source": urls[sources],
            "Destination": urls[targets],
            "Alt Text": "",
            "Anchor": [f"Product {target}" for target in targets.tolist()],
            "Status Code": statuses[targets],
            "Follow": "true",
        }
        pd.DataFrame(columns).to_csv(path, index=False, quoting=1)
    is_broken = statuses[targets] == 404
    return path, set(zip(urls[sources[is_broken]], urls[targets[is_broken]], strict=True))


def link_frame(shape: str, nodes: int, links: int) -> pd.DataFrame:
    """Distinct links in random order, with skewed indegrees. Most web-like links stay near their source."""
    random, drawn = np.random.default_rng(0), int(1.1 * links)
    sources = random.integers(nodes, size=drawn)
    targets = random.permutation(nodes)[(nodes * random.random(drawn) ** 3).astype(np.int64)]
    if shape == "web-like":
        nearby = (sources + random.integers(1, 200, drawn)) % nodes
        targets = np.where(random.random(drawn) < 0.8, nearby, targets)
    frame = pd.DataFrame({"source": sources, "target": targets})
    return frame[sources != targets].drop_duplicates().head(links).reset_index(drop=True)


def frame_to_scores(shape: str, nodes: int, links: int) -> None:
    """igraph is tried by each of its ways in. It is spared repeated links, self links and gaps in the ids."""
    frame = link_frame(shape, nodes, links)

    def ours() -> np.ndarray:
        return linkkit.pagerank(linkkit.load(frame)).values

    def from_frame() -> list[float]:
        return igraph.Graph.DataFrame(frame, directed=True).pagerank()

    def from_array() -> list[float]:
        return igraph.Graph(edges=frame.to_numpy(), directed=True).pagerank()

    def from_pairs() -> list[float]:
        pairs = zip(frame["source"].tolist(), frame["target"].tolist(), strict=True)
        return igraph.Graph(edges=pairs, directed=True).pagerank()

    theirs = np.array(from_pairs())[np.unique(frame.to_numpy())]
    assert np.abs(ours() - theirs / theirs.sum()).sum() < 1e-8
    contenders = {
        "linkkit": ours,
        "igraph from the frame": from_frame,
        "igraph from an array": from_array,
        "igraph from pairs": from_pairs,
    }
    runs = {name: lambda run=run: time_call(run) for name, run in contenders.items()}
    report(f"a pandas frame of {len(frame):,} {shape} links to PageRank", medians(runs))


if __name__ == "__main__":
    main(float(sys.argv[1]) if sys.argv[1:] else 1)
