import click

from linkkit import api
from linkkit.cli import GraphSource, Output, bundle, command, graph_argument, output_option
from linkkit.cli.judging import judge_options
from linkkit.cli.options import section
from linkkit.cli.output import TABLE_FORMATS, header_option, json_option
from linkkit.evaluate.learn import BUILT_IN, BY_QUERY, HOLDOUT, LearnOptions

_learning = section("Learning")
_learn_options = bundle(
    LearnOptions,
    _learning("--features PATH", "A table of pages and your own numbers for them, with a header."),
    _learning(
        "--signal NAME",
        f"{', '.join(BUILT_IN)}; with --run also {', '.join(BY_QUERY)}. Repeats. "
        "Default: all that suit the graph.",
        "signals",
        type=click.Choice(BUILT_IN + BY_QUERY),
    ),
    _learning("--holdout SHARE", f"The pages or queries kept out of a fit. Default: {HOLDOUT:.0%}."),
    _learning("-n N", "Test as for a crawl of N. Default: a tenth of GRAPH."),
    _learning("--random-seed N", "Seeds the choice of what is held out. Default: $default.", type=int),
)
_format_option = output_option("--format", "Of the table.", type=click.Choice(TABLE_FORMATS))


@command
def learn(
    source: GraphSource = graph_argument,
    run: str | None = _learning("--run PATH", "A search engine's results, to learn a model for rerank."),
    labels: api.JudgeOptions = judge_options,
    learning: LearnOptions = _learn_options,
    model: str = output_option("-o --output PATH", "Where the model goes, as JSON.", required=True),
    out: Output = bundle(Output, _format_option, header_option, json_option),
) -> None:
    """Fit a policy, or a search ranking, to clicks or to judgments.

    The model is a weighted sum of link scores, URL depth and any columns of your own. Prints signal,
    weight and quality on held-out pages: first of the blend, then of each signal alone.

    With --run, the sum also has the text score and the links around each query's results. Prints signal,
    weight, and NDCG and MAP on held-out queries, each with its difference from the text score's and a 95%
    interval for that: of the text score alone, each signal with it, and the blend.

    $ linkkit learn crawl.lk --clicks clicks.tsv -o model.json
    $ linkkit select crawl.lk --policy learned --model model.json -n 50000
    $ linkkit learn crawl.lk --run bm25.run --judgments qrels.txt -o blend.json
    """
    learning.check(run is not None)
    Output(model).named_format("json")
    graph, rest = source.load(), (labels, learning, source.reading)
    training = api.learn(graph, *rest) if run is None else api.learn_to_rerank(graph, run, *rest)
    if model != "-":
        api.save_model(training, model)
    if out.is_json or model == "-":
        out.json(training.as_json())
    else:
        out.whole(training.to_table())
