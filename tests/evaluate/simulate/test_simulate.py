import json
import random
from itertools import pairwise
from pathlib import Path

import pytest
from pytest import approx

from linkkit import api
from linkkit.api import Plan, simulate
from linkkit.evaluate.learn import BUILT_IN
from linkkit.rank import SCORES
from tests.graphs import SAMPLES, url, url_edges

POLICIES = (
    *(name for name, score in SCORES.items() if score.is_policy),
    "hybrid",
    "random",
    "learned",
    "scores",
    "bfs",
)
PAGES = [f"http://h{page % 2}.d{page % 7}.example/{'x/' * (page % 3)}{page}" for page in range(90)]


def write(name, text):
    Path(name).write_text(text)
    return name


def random_links(seed, sources=PAGES):
    draw = random.Random(seed)
    return [
        (source, draw.choice(PAGES), draw.randint(1, 9))
        for source in sources
        for _ in range(draw.randint(1, 4))
    ]


def load(links, options=None):
    rows = "".join(f"{source}\t{target}\t{weight}\n" for source, target, weight in links)
    return api.load(write("web.tsv", rows), options)


def rounds_of(study):
    names = study.web.nodes.names
    return {run.policy: [names.take(pages).to_pylist() for pages in run.rounds] for run in study.runs}


@pytest.fixture
def policy_files(linkkit):
    model = write("model.json", json.dumps({"weights": dict.fromkeys(BUILT_IN, 1)}))
    return {"learned": {"model": model}, "scores": {"scores": {page: len(page) for page in PAGES}}}


CAPS = [
    {},
    {"domain_cap": 3, "host_cap": 2},
    {"cap_by": "linking-domains", "cap_floor": 1, "cap_scale": 0.7},
    {"cap_by": "pagerank", "cap_floor": 1},
]


@pytest.mark.parametrize("caps", CAPS)
@pytest.mark.parametrize("policy", POLICIES)
def test_links_from_outside_the_previous_round_change_nothing(policy_files, policy, caps):
    choice = api.SelectOptions(**caps, **policy_files.get(policy, {}))

    def crawl(links):
        return rounds_of(simulate(load(links), Plan(PAGES[:2], (15,), 2, (policy,)), choice))[policy]

    links = random_links(1)
    rounds = crawl(links)
    for number in (1, 2):
        fetched = set().union(*rounds[:number])
        outside = [page for page in PAGES if page not in fetched]
        kept = [link for link in links if link[0] in fetched]
        spam = [(source, outside[0], 1) for source in outside]
        assert crawl(kept + random_links(2, outside) + spam)[: number + 1] == rounds[: number + 1]


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("caps", CAPS[1:3])
def test_a_round_is_select_on_the_links_of_the_round_before(policy_files, caps, weighted):
    """So no link of an older round counts either, and the seeds are not the teleport."""
    links, options = random_links(3), api.GraphOptions(weighted=weighted)
    shared = api.SelectOptions(**caps, **policy_files["learned"], **policy_files["scores"])
    study = simulate(load(links, options), Plan(PAGES[:2], (15,), 3, POLICIES[:-1]), shared)
    for policy, rounds in rounds_of(study).items():
        choice = api.SelectOptions(policy, 15, **caps, **policy_files.get(policy, {}))
        for before, after in pairwise(rounds):
            seen = load([link for link in links if link[0] in before], options)
            assert api.select(seen, choice).urls.to_pylist() == after


def test_by_hand(linkkit):
    web = write("web", url_edges("ab ac bd cd dc xa xb xz"))
    clicks = write("clicks", "".join(f"{url(letter)}\t{10**place}\n" for place, letter in enumerate("abcd")))
    plan = ("--seeds", write("seeds", url("a")), "-n", 3, "--rounds", 2, "--policy", "indegree")
    result = linkkit("simulate", web, *plan, "--clicks", clicks, "--json")
    measured = [(row["round"], row["size"], row["click_utility"], row["jaccard"]) for row in result.json]
    assert measured == [(0, 3, 111, None), (1, 3, 1110, 0.5), (2, 3, 1110, 1)]
    assert not result.err


def test_a_dead_end_is_unfetched_and_a_gone_page_shows_only_once_fetched(linkkit):
    rows = [("a", "b", 200), ("a", "g", 200), ("b", "g", 200), ("b", "u", 200)]
    text = "".join(f"{url(source)}\t{url(target)}\t{status}\n" for source, target, status in rows)
    web = api.load(write("web", f"source\ttarget\tfetch_status\n{text}{url('g')}\t\t404\n"))
    study = simulate(web, Plan([url("a")], (9,), 2, ("pagerank",), keep_unfetched=True))
    assert [url("g") in pages for pages in rounds_of(study)["pagerank"]] == [False, True, False]
    assert study.table["unfetched_share"][0].as_py() == approx(1 / 3)


def test_by_default_only_fetched_pages_are_picked(linkkit):
    plan = ("--seeds", SAMPLES / "seeds.txt", "-n", 250, "--rounds", 1, "--policy", "td-indegree")
    command = (
        "simulate",
        SAMPLES / "crawl.tsv.gz",
        *plan,
        "--judgments",
        SAMPLES / "judgments.tsv",
        "--json",
    )
    fetched, any_page = linkkit(*command).json, linkkit(*command, "--keep-unfetched").json
    assert [(row["size"], row["unfetched_share"]) for row in fetched] == [(250, 0)] * 2
    assert any_page[1]["unfetched_share"] > 0.9
    assert fetched[1]["max_ndcg"] > any_page[1]["max_ndcg"] + 0.1


def test_every_budget_cap_and_policy(linkkit):
    load(random_links(4))
    plan = ("--seeds", write("seeds", "\n".join(PAGES[:3])), "--rounds", 1, "-n", 10, "-n", 20, "-n", 10)
    caps = ("--domain-cap", "none", "--domain-cap", 1, "--domain-cap", 0)
    result = linkkit("simulate", "web.tsv", *plan, *caps, "--json")
    assert len(result.json) == 2 * 3 * 5 * 2
    assert all(row["size"] == row["n"] for row in result.json if row["round"] == 0)
    sizes = {(row["n"], row["domain_cap"], row["size"]) for row in result.json if row["round"] == 1}
    assert sizes == {(10, None, 10), (20, None, 20), (10, 1, 7), (20, 1, 7), (10, 0, 0), (20, 0, 0)}
    assert result.err.count("\n") == 1 and "empty" in result.err


def test_bfs_stays_as_it_began(linkkit):
    rounds = rounds_of(simulate(load(random_links(5)), Plan(PAGES[:2], (20,), 3, ("bfs",))))["bfs"]
    assert rounds == [rounds[0]] * 4


def test_bfs_goes_on_when_a_cap_drops_its_seeds(linkkit):
    web = api.load(write("web", url_edges("ab bc cd")))
    study = simulate(web, Plan([url("a")], (2,), 3, ("bfs",)), api.SelectOptions(caps={"a.example": 0}))
    assert rounds_of(study)["bfs"][1:] == [[url("b"), url("c")]] * 3


def test_exclusions_hold_in_every_round_and_through_redirects(linkkit):
    rows = [("a", "r", 200), ("a", "b", 200), ("b", "r", 200), ("r", "t", 301)]
    text = "".join(f"{url(source)}\t{url(target)}\t{status}\n" for source, target, status in rows)
    web = api.load(write("web", f"source\ttarget\tfetch_status\n{text}"))
    study = simulate(
        web,
        Plan([url("a")], (9,), 2, ("pagerank",), keep_unfetched=True),
        api.SelectOptions(exclude=([url("r")],)),
    )
    assert [sorted(pages) for pages in rounds_of(study)["pagerank"]] == [[url("a"), url("b")]] * 3


def test_side_files_need_not_name_a_page_in_sight(linkkit):
    web, far = write("web", url_edges("ab ba yz")), write("far", f"url\tscore\n{url('z')}\t3\n")
    model = write("model.json", '{"weights": {"score": 1}}')
    files = (
        "--scores",
        far,
        "--model",
        model,
        "--features",
        far,
        "--cap-by",
        "clicked-urls",
        "--clicks",
        write("clicks", url("z")),
    )
    policies = ("--policy", "scores", "--policy", "learned")
    result = linkkit(
        "simulate", web, "--seeds", write("seeds", url("a")), "-n", 5, *policies, *files, "--json"
    )
    assert {row["size"] for row in result.json} == {2}
    assert result.err.count("\n") == 1 and "may know the future" in result.err


def test_warnings_come_once(linkkit):
    pages = [f"http://a.example/{number}" for number in range(30)]
    web = write("web", "".join(f"{pages[at]}\t{pages[at + 1]}\n" for at in range(29)))
    seeds = write("seeds", f"{pages[0]}\n{url('z')}\n")
    policies = ("--policy", "td-indegree", "--policy", "bfs")
    warnings = linkkit("simulate", web, "--seeds", seeds, "-n", 5, "-n", 9, *policies).err.splitlines()
    assert len(warnings) == 2
    assert "seeds, line 2: 'http://z.example/' is not in the graph" in warnings[0]
    assert "td-indegree is 0 for every node" in warnings[1]


@pytest.mark.parametrize(
    ("seed", "arguments", "status", "message"),
    [
        ("z", (), 1, "'http://z.example/' is not in the graph"),
        ("a", ("--exclude", "everything"), 1, "all that its seeds reach is gone, private or excluded"),
        ("a", ("--policy", "learned"), 2, "--policy learned needs --model"),
        ("a", ("--scores", "seeds"), 2, "--scores FILE is used only with --policy scores"),
        ("a", ("--cap-by", "clicked-urls"), 2, "needs --clicks"),
        ("a", ("-n", 0), 2, "at least 1"),
    ],
)
def test_refusals(linkkit, seed, arguments, status, message):
    write("everything", "a.example\nb.example\n")
    plan = ("--seeds", write("seeds", url(seed)), "-n", 2)
    result = linkkit("simulate", write("web", url_edges("ab")), *plan, *arguments, status=status)
    assert message in result.err and not result.out


def test_saved_rounds_evaluate_alike_whatever_the_threads(linkkit):
    graph, judged = SAMPLES / "crawl.tsv.gz", ("--judgments", SAMPLES / "judgments.tsv", "--json")
    plan = (
        "--seeds",
        SAMPLES / "seeds.txt",
        "-n",
        300,
        "--rounds",
        2,
        "--policy",
        "hybrid",
        "--domain-cap",
        50,
    )
    simulated = linkkit("simulate", graph, *plan, *judged, "--save", "rounds", "--threads", 2)
    assert linkkit("simulate", graph, *plan, *judged, "--threads", 1, "--memory", "32M").raw == simulated.raw
    evaluated = linkkit("evaluate", *sorted(Path("rounds").iterdir()), "--graph", graph, *judged)
    for one, other in zip(simulated.json, evaluated.json, strict=True):
        assert all(one[name] == other[name] for name in ("size", "max_ndcg", "rank_mass", "top_coverage"))


def test_the_samples_are_what_their_script_makes(tmp_path):
    from sample_graphs.make_side_files import main

    main(tmp_path)
    for name in ("seeds.txt", "judgments.tsv", "clicks.tsv", "search.run"):
        assert (tmp_path / name).read_bytes() == (SAMPLES / name).read_bytes()


def test_wikispeedia(linkkit, public_data):
    graph, clicks = (public_data / "wikispeedia" / name for name in ("links.tsv.gz", "clicks.tsv"))
    plan = ("--seeds", write("seeds", "Cheese\n"), "-n", 500, "--rounds", 3)
    rows = linkkit("simulate", graph, *plan, "--clicks", clicks, "--json").json
    utility = {name: [row["click_utility"] for row in rows if row["policy"] == name] for name in POLICIES}
    assert utility["bfs"] == [42911] * 4
    assert utility["pagerank"] == approx([42911, 53000, 53700, 53200], abs=100)
    assert utility["indegree"] == approx([42911, 51500, 50500, 49300], abs=100)
