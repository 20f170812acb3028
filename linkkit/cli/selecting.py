"""What the commands that make or describe a selection share."""

from typing import Any

import click

from linkkit import api
from linkkit.cli import config
from linkkit.cli.inputs import GraphSource, graph_source
from linkkit.cli.options import argument, bundle, section
from linkkit.cli.scores import score_options
from linkkit.cli.values import AMOUNT
from linkkit.selection import POLICIES, SelectOptions

policy_option, cap_option, _candidates = section("Policy"), section("Caps"), section("Candidates")
_fetch_list = section("Fetch lists")
POLICY = click.Choice(POLICIES)

policy_details = (
    policy_option("--td-min K", "hybrid takes td-indegree K and up first. Default: $default.", type=AMOUNT),
    policy_option("--scores PATH", "For the scores policy: a node, host or domain, and its score."),
    policy_option("--model PATH", "For the learned policy: a model from 'linkkit learn'."),
    policy_option("--features PATH", "The columns of your own that the model uses."),
    policy_option("--tie-break", "random leaves PageRank out of ties."),
    policy_option("--random-seed N", "Seeds the hash that breaks ties. Default: $default.", type=int),
)
cap_details = (
    cap_option("--host-cap K", "At most K pages from each host."),
    cap_option("--cap-by", "Let each domain earn its cap by this."),
    cap_option("--cap-floor K", "The least that --cap-by gives. Default: $default."),
    cap_option("--cap-scale X", "Pages per unit counted. Default: $default.", type=AMOUNT),
    cap_option("--caps PATH", "A domain and its cap on each line; it overrides the options."),
)
exclusions = (
    _candidates("--include PATH", "Select only what a line of this file matches."),
    _candidates("--exclude PATH", "Never select these URLs, hosts, domains or patterns."),
    _candidates("--allow-host HOST", "Allow this private host.", "allow_hosts"),
)

select_options = bundle(
    SelectOptions,
    policy_option("--policy NAME", "$choices. Default: $default.", type=POLICY),
    policy_option("-n N", "Select at most N pages. Default: all."),
    *policy_details,
    cap_option("--domain-cap K", "At most K pages from each domain."),
    *cap_details,
    cap_option("--domain-quota K", "At most K tries for each domain, ever."),
    cap_option("--clicks PATH", "For --cap-by clicked-urls: a page and its clicks on each line."),
    *exclusions,
    _candidates("--max-depth N", "Only pages within N links of the seeds."),
    _candidates("--user-agent NAME", "Whose rules in robots.txt apply. Default: $default."),
    _fetch_list("--unfetched", "Leave out pages that have answered, but retry failures."),
    _fetch_list("--refresh SHARE", "Like --unfetched, but this share of -n goes to refetches."),
    _fetch_list("--refetch-after DURATION", "Leave out only the pages tried within this time."),
    _fetch_list("--retry-after DURATION", "The first wait after a failure; it doubles. Default: 1d."),
    _fetch_list("--now TIME", "When the list will be used. Default: the present."),
    _fetch_list("--keep-assets", "List images, styles, archives and the like too."),
    _fetch_list("--require-robots", "Leave out sites whose robots.txt has not been read."),
    policy_option("--interleave", "Let hosts take turns, each with its pages in order."),
    score_options("seeds", "damping", "tol", "iterations", "max_iterations"),
)


def crawl_argument(usage: str) -> Any:
    """GRAPH, where it may be a crawl's folder, whose options and scope then hold."""
    return graph_source(argument(usage, "graph", is_eager=True, callback=config.read_folder_config))


def selection_of(source: GraphSource, choice: SelectOptions) -> "api.Selection":
    choice.check()
    choice = api.with_files_read(choice, source.reading)  # before the graph, which may take long
    graph = source.load()
    return api.select(graph, api.as_crawled(source.path, choice, graph))
