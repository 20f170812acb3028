import json
import math
import random
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

from linkkit import api
from linkkit.api import JudgeOptions, LearnOptions, learn
from linkkit.errors import NotConvergedError
from linkkit.evaluate.learn import HOLDOUT, fit
from linkkit.evaluate.learn.training import held_out
from tests.graphs import edges, url, url_edges

PAGES = [f"http://d{page % 9}.example/{'x/' * (page % 4)}{page}" for page in range(400)]
MATCH = {page: random.Random(page).random() for page in PAGES}
CLICKS = {page: int(100 * match**6) for page, match in MATCH.items()}


def write(name, text):
    Path(name).write_text(text)
    return name


def table(name, rows):
    return write(name, "".join("\t".join(map(str, row)) + "\n" for row in rows))


@pytest.fixture
def graph(linkkit):
    """Its links say nothing of the clicks, which follow `match`."""
    draw = random.Random(0)
    table("clicks", CLICKS.items())
    table("features", [("url", "match"), *MATCH.items()])
    return api.load(table("web", [(page, draw.choice(PAGES)) for page in PAGES * 4]))


@pytest.fixture
def tested(graph):
    return set(graph.nodes.names.filter(held_out(graph.nodes, HOLDOUT, 0)).to_pylist())


def test_learns_the_column_that_matters_and_select_uses_it(linkkit, graph):
    result = linkkit("learn", "web", "--clicks", "clicks", "--features", "features", "-o", "model.json")
    quality = {signal: float(value) for signal, _, value in result.rows}
    weights = json.loads(Path("model.json").read_text())["weights"]
    assert not result.err and list(quality) == ["learned", *weights]
    assert weights.pop("match") > 5 * max(map(abs, weights.values()))
    assert quality["learned"] > 0.9 * quality["match"] > 2 * quality["pagerank"]
    policy = ("--policy", "learned", "--model", "model.json", "--features", "features")
    assert min(MATCH[page] for page in linkkit("select", "web", *policy, "-n", 20).lines) > 0.85


def test_held_out_clicks_and_features_do_not_reach_the_model(graph, tested):
    before = learn(graph, JudgeOptions(clicks=CLICKS), LearnOptions("features"))
    table("features", [("url", "match"), *(MATCH | dict.fromkeys(tested, 50)).items()])
    after = learn(graph, JudgeOptions(clicks=CLICKS | dict.fromkeys(tested, 1000)), LearnOptions("features"))
    assert after.model == before.model and after.quality["learned"] == 1000 * after.selected


def test_held_out_judgments_do_not_reach_the_model(graph, tested):
    def training(grade_of_tested):
        grades = {page: grade_of_tested if page in tested else int(5 * MATCH[page] ** 4) for page in PAGES}
        judgments = [(f"q{place % 11}", page, grades[page]) for place, page in enumerate(PAGES)]
        return learn(graph, JudgeOptions(judgments), LearnOptions("features"))

    low, high = training(1), training(4)
    assert low.model == high.model and low.model["match"].weight > 1 and low.measure == "max_ndcg"


def test_held_out_quality_is_that_of_select_among_the_held_out_pages(linkkit, graph, tested):
    files = ("--clicks", "clicks", "--features", "features")
    trial = linkkit("learn", "web", *files, "-n", 100, "-o", "model.json", "--json").json["held_out"]
    assert (trial["pages"], trial["selected"]) == (len(tested), round(len(tested) / 4))
    for policy, *more in (["learned", "--model", "model.json", *files[2:]], ["pagerank"], ["indegree"]):
        order = [page for page in linkkit("select", "web", "--policy", policy, *more).lines if page in tested]
        assert trial["click_utility"][policy] == sum(CLICKS[page] for page in order[: trial["selected"]])


def test_shallow_pages_can_be_the_better(graph):
    training = learn(graph, JudgeOptions(clicks={page: 1 for page in PAGES if "x/" not in page}))
    assert training.model["url-depth"].weight < -1 and training.quality["url-depth"] == training.selected


@pytest.mark.parametrize("sample", [10**6, 8000])
def test_the_fit_recovers_known_weights(monkeypatch, sample):
    monkeypatch.setattr(fit, "MAX_UNVALUED", sample)
    draw = np.random.default_rng(0)
    a, b, noise = draw.normal(size=(3, 60_000))
    worth = draw.poisson(np.exp(0.8 * a - 0.4 * b - 2)).astype(float)
    model = fit.fit({"a": a, "b": 10 * b + 3, "noise": noise, "flat": a * 0}, worth, np.arange(len(a)))
    weights = {name: term.weight for name, term in model.items()}
    assert weights == approx({"a": 0.8, "b": -0.4, "noise": 0}, abs=0.05)


def test_columns_as_people_have_them(linkkit, graph):
    rows = [(page, f"Title {page}", 1, str(MATCH[page]).replace(".", ",")) for page in PAGES if CLICKS[page]]
    write(
        "features",
        "".join(";".join(map(str, row)) + "\n" for row in [("URL", "title", "flag", "pagerank"), *rows]),
    )
    result = linkkit(
        "learn", "web", "--clicks", "clicks", "--features", "features", "-o", "model.json", "--json"
    )
    assert "column 'title' is not one of numbers" in result.err
    assert result.json["weights"]["has:flag"] > 0 and result.json["weights"]["own:pagerank"] > 0
    policy = ("--policy", "learned", "--model", "model.json", "--features", "features")
    selected = linkkit("select", "web", *policy, "-n", 50)
    assert all(CLICKS[page] for page in selected.lines) and not selected.err


def test_a_model_written_by_hand(linkkit):
    model = write("model.json", '{"weights": {"indegree": 2, "url-depth": -1}, "means": {"indegree": 1}}')
    web = table("web", [(url("a"), url("b") + "x/y/?z=/1")])
    scores = linkkit("select", web, "--policy", "learned", "--model", model, "--format", "tsv").scores
    assert scores == approx({url("b") + "x/y/?z=/1": 2 * (math.log(2) - 1) - math.log(3), url("a"): -2})


@pytest.mark.parametrize(
    ("model", "features", "message"),
    [
        ('{"weights": {"bm25": 1}}', None, "needs the feature 'bm25', and it is none of pagerank"),
        (
            '{"weights": {"bm25": 1}}',
            "url\tother\na\t1\n",
            "needs the feature 'bm25', and f has no such column",
        ),
        ('{"weights": {"bm25": 1}}', "url\tbm25\nz\t1\n", "f: none of its rows, such as 'z', names a page"),
        (
            '{"weights": {"bm25": 1}}',
            "url\tbm25\na\t1\nb\tx\n",
            "f, line 3: 'b' has no finite number in column",
        ),
        ('{"weights": {"td-indegree": 1}}', None, "which a graph of plain names lacks"),
        ('{"weights": {"pagerank": NaN}}', None, "'pagerank' in its weights is not a finite number"),
        ('{"weights": [1]}', None, "must give each signal a number"),
        ('{"weights": {"hits": 1}, "deviations": {"hits": 0}}', None, "must be above 0"),
        ('{"weights": {"hits": 1}, "version": 2}', None, "upgrade linkkit"),
        ("[]", None, "it has no weights"),
        ("{\n\n", None, "m, line 3: is not a model"),
    ],
)
def test_bad_models(linkkit, model, features, message):
    files = ("--model", write("m", model), *(("--features", write("f", features)) if features else ()))
    result = linkkit("select", write("web", edges("ab")), "--policy", "learned", *files, status=1)
    assert message in result.err and result.err.count("\n") == 1


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ((), 2, "either --clicks FILE or --judgments FILE"),
        (("--clicks", "c", "--judgments", "c"), 2, "not both"),
        (("--clicks", "c", "--holdout", "100%"), 2, "leave some pages"),
        (("--clicks", "c", "--holdout", "99.99%"), 1, "lower --holdout"),
        (("--clicks", "c", "--holdout", "0"), 1, "no signal tells the pages apart"),
        (("--clicks", "c", "--holdout", "0", "--features", "c"), 1, "no column of numbers"),
    ],
)
def test_a_failure_leaves_the_old_model(linkkit, arguments, status, message):
    write("c", f"{url('a')}\n")
    result = linkkit(
        "learn", write("web", url_edges("ab ba")), *arguments, "-o", write("m", "old"), status=status
    )
    assert message in result.err and Path("m").read_text() == "old"


def test_says_when_the_model_is_untested(linkkit, tested):
    table("clicks", [(page, count) for page, count in CLICKS.items() if page not in tested])
    result = linkkit("learn", "web", "--clicks", "clicks", "-o", "model.json")
    assert "untested" in result.err and {row[2] for row in result.rows} == {""}


def test_a_score_that_does_not_converge_is_left_out(linkkit, graph, monkeypatch):
    def hits(graph, **parameters):
        raise NotConvergedError("HITS has not settled")

    monkeypatch.setattr("linkkit.rank.hits.hits", hits)
    result = linkkit("learn", "web", "--clicks", "clicks", "-o", "model.json", "--json")
    assert "hits does not converge" in result.err and "hits" not in result.json["weights"]


def test_wikispeedia(linkkit, public_data):
    graph, clicks = (public_data / "wikispeedia" / name for name in ("links.tsv.gz", "clicks.tsv"))
    trial = linkkit("learn", graph, "--clicks", clicks, "-n", 500, "-o", "m", "--json").json["held_out"]
    assert list(trial["click_utility"]) == ["learned", "pagerank", "hits", "indegree", "harmonic"]
    assert trial["click_utility"]["learned"] > 0.97 * trial["click_utility"]["pagerank"]
