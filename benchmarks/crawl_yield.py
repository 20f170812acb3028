"""Crawl the made-up web night by night with docs/nightly.sh and real wget, and say what the requests brought.

    python -m benchmarks.crawl_yield [--seed N] [--sites N] [--nights N] [--recipe FILE] [-- SELECT OPTION...]

All the figures are counts, so they do not depend on the machine or its load.
"""

import argparse
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from subprocess import CompletedProcess

from benchmarks.web import Score, Web, serving
from benchmarks.web.crawler import RECIPE, for_recipe, run_recipe


def crawl(
    web: Web, folder: Path, nights: int, night: Callable[[dict[str, str]], CompletedProcess[str]]
) -> Score:
    """`night` runs the recipe in the environment that it is given."""
    (folder / "fetch.txt").write_text("".join(f"{url}\n" for url in web.seeds))
    with serving(web.get) as environment:
        for number in range(nights):
            if number:
                web.next_night()
            done = night(environment)
            print(f"night {number + 1}: {len(web.held):,} pages", done.stderr, sep="\n", file=sys.stderr)
            done.check_returncode()
    return web.score()


def show(score: Score) -> None:
    print(f"requests, robots.txt and sitemaps aside: {score.requests:,}")
    for outcome, count in score.outcomes.most_common():
        print(f"  {outcome:16}{count:8,}{count / score.requests:8.1%}")
    print(f"forbidden requests: {score.outcomes['forbidden']:,}")
    print(f"pages held: {score.pages_held:,} of {score.pages:,} ({score.held_share:.1%})")
    print(f"news stories held: {score.stories_held:,} of {score.stories:,}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--sites", type=int, default=330)
    parser.add_argument("--nights", type=int, default=14)
    parser.add_argument("--recipe", type=Path, default=RECIPE)
    parser.add_argument("options", nargs="*", metavar="SELECT OPTION")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)

        def night(environment: dict[str, str]) -> CompletedProcess[str]:
            return run_recipe(folder, for_recipe(environment), given.options, given.recipe)

        show(crawl(Web(given.seed, given.sites), folder, given.nights, night))


if __name__ == "__main__":
    main()
