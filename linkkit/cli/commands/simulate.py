from pathlib import Path

import click

from linkkit import api
from linkkit.cli import GraphSource, Output, bundle, command, graph_argument, output_option, table_output
from linkkit.cli.judging import judge_options
from linkkit.cli.options import section
from linkkit.cli.scores import score_options
from linkkit.cli.selecting import POLICY, cap_details, cap_option, exclusions, policy_details, policy_option
from linkkit.cli.values import COUNT, FILE, Parsed
from linkkit.options import STDIN

_CAP = Parsed("cap", lambda text: None if text.lower() == "none" else COUNT.convert(text, None, None))
_crawl = section("The crawl")
_plan_options = bundle(
    api.Plan,
    _crawl("--seeds PATH", "Where round 0 starts, breadth first.", required=True),
    _crawl("-n N", "Pages a round. Repeats.", "budgets", required=True),
    _crawl("--rounds R", "After round 0. Default: $default.", type=click.IntRange(0, 1000)),
    _crawl("--keep-unfetched", "Also pick pages that GRAPH never fetched."),
    policy_option(
        "--policy NAME",
        "$choices. Repeats. Default: bfs, pagerank, indegree, td-indegree and hybrid.",
        "policies",
        type=POLICY,
        multiple=True,
    ),
    cap_option(
        "--domain-cap K", "At most K pages from each domain, or 'none'. Repeats.", "domain_caps", type=_CAP
    ),
)
_scoring = score_options("damping", "tol", "iterations", "max_iterations")
_shared_options = bundle(api.SelectOptions, *policy_details, *cap_details, *exclusions, _scoring)


@command
def simulate(
    source: GraphSource = graph_argument,
    plan: api.Plan = _plan_options,
    labels: api.JudgeOptions = judge_options,
    choice: api.SelectOptions = _shared_options,
    out: Output = table_output(limit=False, json=True),
    report: str | None = output_option("--report PATH", "Write one HTML page of plots and tables."),
    save: str | None = output_option("--save FOLDER", "Write each round's URLs to a file there.", type=FILE),
) -> None:
    """Try policies and caps, with GRAPH as the web.

    Round 0 is breadth first from the seeds. Each later round sees only the links out of the pages of the
    round before, and selects N of the pages that GRAPH fetched. Prints policy, round, size,
    max_ndcg, click_utility, rank_mass, top_coverage, jaccard with the round before, unfetched_share,
    n, domain_cap.

    $ linkkit simulate crawl.lk --seeds seeds.txt -n 10000 --rounds 4 --policy pagerank --policy hybrid \\
        --domain-cap none --domain-cap 500 --clicks clicks.tsv --report study.html
    """
    plan.check()
    if report:
        Output(report).named_format("html")
        api.require_plots()
    study = api.simulate(source.load(), plan, choice, labels, source.reading)
    if report:
        title = "standard input" if source.path == STDIN else Path(source.path).name
        Output(report).html(api.study_page(study, title))
    if save:
        api.save_rounds(study, save)
    table = study.table
    if out.is_terminal:  # a narrower table, in which the budget and the cap join the policy if they vary
        names = [
            row["policy"]
            + (f" n={row['n']}" if len(study.plan.budgets) > 1 else "")
            + (f" cap={row['domain_cap']}".lower() if len(study.plan.domain_caps) > 1 else "")
            for row in table.to_pylist()
        ]
        table = table.drop_columns(["n", "domain_cap"]).set_column(0, "policy", [names])
    out.whole(table)
