"""The options of a selection, which `select`, `explain` and `simulate` share."""

from typing import get_args

import click

from linkkit.cli.base import bundle, section, stack
from linkkit.cli.scores import score_options
from linkkit.cli.values import COUNT, DURATION, FILE, SHARE, TIME, FiniteRange
from linkkit.selection import POLICIES, CapBy, SelectOptions, TieBreak

policy_option, cap_option, _candidates = section("Policy"), section("Caps"), section("Candidates")
_fetch_list = section("Fetch lists")
POLICY = click.Choice(POLICIES)


policy_details = stack(
    policy_option(
        "--td-min",
        type=FiniteRange(0),
        metavar="K",
        help="hybrid takes td-indegree K and up first. Default: 2.",
    ),
    policy_option(
        "--scores", type=FILE, help="For the scores policy: a node, host or domain, and its score."
    ),
    policy_option("--model", type=FILE, help="For the learned policy: a model from 'linkkit learn'."),
    policy_option("--features", type=FILE, help="The columns of your own that the model uses."),
    policy_option(
        "--tie-break", type=click.Choice(get_args(TieBreak)), help="random leaves PageRank out of ties."
    ),
    policy_option(
        "--random-seed", type=int, metavar="N", help="Seeds the hash that breaks ties. Default: 0."
    ),
)
cap_details = stack(
    cap_option("--host-cap", type=COUNT, metavar="K", help="At most K pages from each host."),
    cap_option("--cap-by", type=click.Choice(get_args(CapBy)), help="Let each domain earn its cap by this."),
    cap_option("--cap-floor", type=COUNT, metavar="K", help="The least that --cap-by gives. Default: 10."),
    cap_option("--cap-scale", type=FiniteRange(0), metavar="X", help="Pages per unit counted. Default: 10."),
    cap_option("--caps", type=FILE, help="A domain and its cap on each line; it overrides the options."),
)
exclusions = stack(
    _candidates("--include", type=FILE, multiple=True, help="Select only what a line of this file matches."),
    _candidates(
        "--exclude", type=FILE, multiple=True, help="Never select these URLs, hosts, domains or patterns."
    ),
    _candidates(
        "--allow-host", "allow_hosts", metavar="HOST", multiple=True, help="Allow this private host."
    ),
)

select_options = stack(
    policy_option("--policy", type=POLICY, metavar="NAME", help=f"{', '.join(POLICIES)}. Default: pagerank."),
    policy_option("-n", "n", type=COUNT, metavar="N", help="Select at most N pages. Default: all."),
    policy_details,
    cap_option("--domain-cap", type=COUNT, metavar="K", help="At most K pages from each domain."),
    cap_details,
    cap_option("--domain-quota", type=COUNT, metavar="K", help="At most K tries for each domain, ever."),
    cap_option("--clicks", type=FILE, help="For --cap-by clicked-urls: a page and its clicks on each line."),
    exclusions,
    _candidates("--max-depth", type=COUNT, metavar="N", help="Only pages within N links of the seeds."),
    _candidates("--user-agent", metavar="NAME", help="Whose rules in robots.txt apply. Default: *."),
    _fetch_list("--unfetched", is_flag=True, help="Leave out pages that have answered, but retry failures."),
    _fetch_list("--refresh", type=SHARE, help="Like --unfetched, but this share of -n goes to refetches."),
    _fetch_list("--refetch-after", type=DURATION, help="Leave out only the pages tried within this time."),
    _fetch_list(
        "--retry-after", type=DURATION, help="The first wait after a failure; it doubles. Default: 1d."
    ),
    _fetch_list("--now", type=TIME, help="When the list will be used. Default: the present."),
    _fetch_list("--keep-assets", is_flag=True, help="List images, styles, archives and the like too."),
    _fetch_list("--require-robots", is_flag=True, help="Leave out sites whose robots.txt has not been read."),
    policy_option("--interleave", is_flag=True, help="Let hosts take turns, each with its pages in order."),
    score_options("seeds", "damping", "tol", "iterations", "max_iterations"),
    bundle("choice", SelectOptions),
)
"""Passes a `SelectOptions` as `choice`."""
