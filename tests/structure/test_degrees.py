import sys
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import minimize_scalar
from scipy.special import zeta

from linkkit.structure import degrees
from linkkit.structure.degrees import Distribution, fit_power_law
from tests.graphs import edges

LINKS = edges("ab ac ad bc bd cd ed")


def plain_fit(sample):
    """Every x_min, a general optimiser, and the two curves compared at every integer."""
    fits = []
    for x_min in np.unique(sample)[:-1]:
        tail = np.sort(sample[sample >= x_min])
        if len(tail) >= 50:
            exponent = minimize_scalar(
                lambda a, x_min=x_min, tail=tail: a * np.log(tail).mean() + np.log(zeta(a, x_min)),
                bounds=(1.01, 20),
            ).x
            grid = np.arange(x_min, tail[-1] + 1)
            model = np.cumsum(grid**-exponent) / zeta(exponent, x_min)
            fits.append(
                (np.abs(np.searchsorted(tail, grid, "right") / len(tail) - model).max(), exponent, x_min)
            )
    return min(fits)


def test_the_distribution(linkkit):
    assert linkkit("degrees", stdin=LINKS).rows == [["0", "2"], ["1", "1"], ["2", "1"], ["4", "1"]]
    assert linkkit("degrees", "--out", stdin=LINKS).rows == [["0", "1"], ["1", "2"], ["2", "1"], ["3", "1"]]
    assert linkkit("degrees", "--undirected", "--json", "-n", 1, stdin=LINKS).json == [
        {"degree": 1, "count": 1}
    ]


@pytest.mark.parametrize("seed", range(6))
def test_the_fit_is_that_of_a_plain_search(seed):
    chance = np.random.default_rng(seed)
    sample = np.append(chance.zipf(2.2 + seed / 5, 3000), 1 + chance.poisson(seed, 1000))
    fit = fit_power_law(Distribution.of(np.append(sample, [0] * 9)))
    assert (fit.ks_distance, fit.exponent, fit.x_min) == pytest.approx(plain_fit(sample), abs=1e-4)
    assert fit.tail_nodes == (sample >= fit.x_min).sum()


@pytest.mark.parametrize("candidates", [1000, 30])
def test_it_finds_where_the_tail_starts(monkeypatch, candidates):
    monkeypatch.setattr(degrees, "_MOST_CANDIDATES", candidates)
    chance = np.random.default_rng(0)
    tail = chance.zipf(2.5, 1_000_000)
    fit = fit_power_law(Distribution.of(np.append(tail[tail >= 10], chance.integers(1, 10, 30_000))))
    assert fit.exponent == pytest.approx(2.5, abs=0.05)
    assert 9 <= fit.x_min <= 30


@pytest.mark.parametrize("alpha", [0.1, 0.2, 0.5])
def test_generated_graphs_give_back_their_exponent(linkkit, alpha):
    linkkit("generate", "--pages", 200_000, "--alpha", alpha, "--numbers", "-o", "g.tsv")
    fit = linkkit("degrees", "g.tsv", "--fit", "--json").json
    assert fit["exponent"] == pytest.approx((2 - alpha) / (1 - alpha), abs=0.15)


def test_too_little_to_fit(linkkit):
    assert "two different degrees" in linkkit("degrees", "--fit", stdin=edges("ab ba"), status=1).err
    result = linkkit("degrees", "--fit", stdin=LINKS)
    assert "only 3 nodes" in result.err
    assert dict(result.rows)["x_min"] == "1"


def test_degrees_that_are_nearly_all_equal_are_no_power_law(caplog):
    fit_power_law(Distribution(np.array([100, 101]), np.array([5000, 1])))
    assert "too fast to be a power law" in caplog.text


@pytest.mark.parametrize(("file", "magic"), [("d.png", b"\x89PNG"), ("d.SVG", b"<?xml"), ("d.pdf", b"%PDF")])
def test_the_plot_is_the_same_every_time(linkkit, file, magic):
    images = []
    for _ in range(2):
        assert "exponent" in linkkit("degrees", "--fit", "--plot", file, stdin=LINKS).out
        images.append(Path(file).read_bytes())
    assert images[0].startswith(magic)
    assert images[0] == images[1]


def test_plots_that_cannot_be_drawn(linkkit, monkeypatch):
    assert ".png" in linkkit("degrees", "--plot", "d.tsv", stdin=LINKS, status=2).err
    assert "no links" in linkkit("degrees", "--plot", "d.png", stdin=edges("aa"), status=1).err
    monkeypatch.delitem(sys.modules, "linkkit.structure.degree_plot")
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    assert "'plot' extra" in linkkit("degrees", "--plot", "d.png", stdin=LINKS, status=1).err
    assert not list(Path().iterdir())
