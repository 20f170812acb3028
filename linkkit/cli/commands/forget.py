import logging
from dataclasses import asdict

from linkkit import api
from linkkit.cli import Output, argument, bundle, command, option, wait_option
from linkkit.cli.output import json_option


@command
def forget(
    store: str = argument("STORE"),
    rules: tuple[str, ...] = argument("RULE..."),
    yes: bool = option("--yes", "Remove them. It cannot be undone."),
    lift: bool = option("--lift", "Stop keeping out what these same rules removed."),
    wait: bool = wait_option,
    out: Output = bundle(Output, json_option),
) -> None:
    """Remove URLs from a store or a crawl's folder for good.

    A RULE is a URL, a host, a domain, *.SUFFIX, a URL with *, or re:PATTERN. Prints how many URLs,
    fetches, links and other mentions go. Without --yes it only counts them. Later ingests leave them out.
    Given a crawl's folder, it also erases their records from the WARC files.

    $ linkkit forget crawl.lk example.com
    $ linkkit forget crawl.lk 'https://example.org/people/*' --yes
    """
    counts = asdict(api.forget(store, rules, yes=yes, lift=lift, wait=wait))
    if not lift:
        out.summary(counts)
    if not yes and any(counts.values()):
        logging.getLogger(__name__).warning("nothing was removed; add --yes to remove these")
