import sys
from html.parser import HTMLParser
from pathlib import Path

import pytest

from linkkit import api
from linkkit.api import JudgeOptions, Plan, simulate, study_page
from tests.graphs import SAMPLES, url, url_edges

pytest.importorskip("matplotlib")


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.texts = [], [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.texts.append(data)


@pytest.fixture(scope="module")
def study():
    plan = Plan(SAMPLES / "seeds.txt", (400, 100), 2, ("bfs", "pagerank"), (None, 20))
    labels = JudgeOptions(SAMPLES / "judgments.tsv", SAMPLES / "clicks.tsv")
    return simulate(api.load(SAMPLES / "crawl.tsv.gz"), plan, options=labels)


def test_the_page_is_whole_and_loads_nothing(study):
    html = study_page(study, "sample")
    page = Page(html)
    assert page.tags.count("svg") == 5 and "Quality against crawl size" in page.texts
    assert not {"script", "link", "img", "image", "iframe"} & set(page.tags) and "://" not in html
    ids = [value for name, value in page.attributes if name == "id"]
    references = {value for name, value in page.attributes if name.endswith(("href", "src"))}
    assert references <= {f"#{id}" for id in ids} and len(set(ids)) == len(ids)
    assert all(f"{value:.4f}" in page.texts for value in study.table["max_ndcg"].to_pylist())


def test_the_plots_draw_the_table(study):
    from linkkit.report import plots

    def value(n, cap, round):
        setting = {"policy": "pagerank", "n": n, "domain_cap": cap, "round": round}
        return next(row["max_ndcg"] for row in study.table.to_pylist() if setting.items() <= row.items())

    def drawn(plot):
        return plot(study).axes[0].lines[1].get_xydata().tolist()

    assert drawn(plots.by_size) == [[n, value(n, None, 2)] for n in (100, 400)]
    assert drawn(plots.by_cap) == [[0, value(400, 20, 2)], [1, value(400, None, 2)]]
    assert drawn(plots.by_round) == [[round, value(400, None, round)] for round in range(3)]


@pytest.fixture
def tiny(linkkit):
    def run(*arguments, name="web", status=0):
        Path(name).write_text(url_edges("ab ba bc"))
        Path("seeds").write_text(url("a"))
        plan = ("--seeds", "seeds", "-n", 2, "--policy", "pagerank")
        return linkkit("simulate", name, *plan, "--report", "r.html", *arguments, status=status)

    return run


def test_a_file_name_stays_text_and_the_bytes_repeat(tiny):
    name = "<b>R&D $x^2$"
    result = tiny("--rounds", 0, name=name)
    html = Path("r.html").read_text()
    assert "b" not in Page(html).tags and f"Crawl policies on {name}" in Page(html).texts
    assert len(result.rows) == 1 and not result.err
    tiny("--rounds", 0, name=name)
    assert Path("r.html").read_text() == html


@pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")
def test_empty_rounds_can_be_drawn(tiny):
    tiny("--domain-cap", 0, "--domain-cap", 1, "-n", 1, "--policy", "indegree")
    assert Page(Path("r.html").read_text()).tags.count("svg") == 5


def test_plots_of_one_point_are_left_out(tiny):
    tiny("--rounds", 0)
    page = Page(Path("r.html").read_text())
    assert page.tags.count("svg") == 1 and "Quality of the first pages of one crawl" in page.texts
    assert "Quality against crawl size" not in page.texts


def test_names_the_missing_extra(tiny, monkeypatch):
    for module in [name for name in sys.modules if name.startswith("linkkit.report")]:
        monkeypatch.delitem(sys.modules, module)
    monkeypatch.setitem(sys.modules, "matplotlib.figure", None)
    result = tiny(status=1)
    assert "--report needs the 'plot' extra" in result.err and not Path("r.html").exists()
