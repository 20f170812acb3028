"""Made-up crawls, for tests and benchmarks."""

from linkkit.generate import GeneratedCrawl


def generate(
    pages: int = 100_000,
    links: int | None = None,
    *,
    alpha: float = 0.2,
    random_seed: int = 0,
    numbers: bool = False,
) -> GeneratedCrawl:
    """A crawl of exactly `links` rows (ten a page by default) among at most `pages` URLs, or numbers.

    Indegree follows a power law of exponent (2 - alpha) / (1 - alpha). Nothing is made until the result's
    `stream()` is read or its `write_tsv(sink)` is called.
    """
    return GeneratedCrawl(pages, 10 * pages if links is None else links, alpha, random_seed, numbers)
