from pathlib import Path
from typing import TYPE_CHECKING

import click

from linkkit import api
from linkkit.cli.base import command
from linkkit.cli.inputs import GraphSource, graph_argument
from linkkit.cli.judging import judge_options
from linkkit.cli.options import bundle, section
from linkkit.cli.output import Output, output_option, table_output
from linkkit.cli.scores import score_options
from linkkit.cli.selecting import POLICY, cap_details, cap_option, exclusions, policy_details, policy_option
from linkkit.cli.values import COUNT, FILE, Parsed
from linkkit.evaluate import JudgeOptions
from linkkit.evaluate.simulate import Plan
from linkkit.options import STDIN
from linkkit.selection import SelectOptions

if TYPE_CHECKING:
    import pyarrow as pa

_CAP = Parsed("cap", lambda text: None if text.lower() == "none" else COUNT.convert(text, None, None))
_crawl = section("The crawl")
_plan_options = bundle(
    Plan,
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


@command
def simulate(
    source: GraphSource = graph_argument,
    plan: Plan = _plan_options,
    labels: JudgeOptions = judge_options,
    choice: SelectOptions = bundle(SelectOptions, *policy_details, *cap_details, *exclusions, _scoring),
    out: Output = table_output(limit=False, json=True),
    report: str | None = output_option("--report PATH", "Write one HTML page of plots and tables."),
    save: str | None = output_option("--save FOLDER", "Write each round's URLs to a file there.", type=FILE),
) -> None:
    """Try policies and caps, with GRAPH as the web.

    Round 0 is breadth first from the seeds. Each later round sees only the links out of the pages of the
    round before, and selects N of the pages that GRAPH fetched. Prints policy, round, size,
    max_ndcg, click_utility, rank_mass, top_coverage, jaccard with the round before, unfetched_share,
    n, domain_cap.

    \b
    Example:
      linkkit simulate crawl.lk --seeds seeds.txt -n 10000 --rounds 4 --policy pagerank --policy hybrid \\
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
    out.whole(_for_terminal(study) if out.is_terminal else study.table)


def _for_terminal(study: "api.Study") -> "pa.Table":
    """A narrower table, in which the budget and the cap join the policy's name if they vary."""
    plan = study.plan
    labels = [
        row["policy"]
        + (f" n={row['n']}" if len(plan.budgets) > 1 else "")
        + (f" cap={row['domain_cap']}".lower() if len(plan.domain_caps) > 1 else "")
        for row in study.table.to_pylist()
    ]
    return study.table.drop_columns(["n", "domain_cap"]).set_column(0, "policy", [labels])
