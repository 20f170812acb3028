from linkkit import api
from linkkit.cli import GraphSource, Output, argument, command, table_output
from linkkit.cli.inputs import graph_source
from linkkit.cli.judging import judge_options, judging_option, optional_graph


@command
def evaluate(
    selections: tuple[str, ...] = argument("SELECTION..."),
    labels: api.JudgeOptions = judge_options,
    random_seed: int = judging_option(
        "--random-seed N", "Seeds the bootstrap. Default: 0.", type=int, default=0
    ),
    source: GraphSource = graph_source(judging_option("--graph GRAPH", "For RankMass and top coverage.")),
    out: Output = table_output(limit=False, json=True),
) -> None:
    """Judge lists of URLs by relevance, clicks and PageRank.

    Prints a row for each: selection, size, max_ndcg, click_utility, rank_mass, top_coverage; its
    difference in maxNDCG from the first, with a 95% bootstrap interval; and how many selected, judged and
    clicked pages the graph lacks.

    $ linkkit evaluate old.txt new.txt --judgments qrels.txt --clicks clicks.tsv --graph crawl.lk --json
    """
    labels.check()
    out.whole(api.evaluate(selections, labels, optional_graph(source), source.reading, random_seed))
