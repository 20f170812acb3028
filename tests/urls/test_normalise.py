import json
import random

import ada_url
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from linkkit.urls.names import hash_names, node_order, order_key
from linkkit.urls.normalise import MAX_URL_BYTES, Verdict, normalise_url, normalise_urls, resolve
from tests import twin

ATOMS = [
    *"ab0-_.../:@?#%\\ |^[]'\"<`{~é\t", "A", "xn--", "..", "%2e", "%2E", "%41",
    "0x", "//", ":80", ":443", "www.",
]  # fmt: skip


def scrambles(seed, count):
    rng = random.Random(seed)
    return ["".join(rng.choices(ATOMS, k=rng.randint(0, 5))) for _ in range(count)]


@pytest.mark.parametrize(
    ("text", "normal"),
    [
        ("HTTP://A.example:80/x/../Y#f", "http://a.example/Y"),
        ("http://a.example/p?z=1&a", None),
        ("http://a.example/p?/x/y", None),
        ("https://www.a.example/Dir/", None),
        ("http://user:secret@a.example/@x", "http://a.example/@x"),
        ("http://maß.example", "http://xn--ma-hia.example/"),
        ("http://my_blog.example/", None),
        ("http://2130706433/", "http://127.0.0.1/"),
    ],
)
def test_normal_forms(text, normal):
    assert normalise_urls(pa.array([text]))[0].to_pylist() == [normal or text]


@pytest.mark.parametrize(
    ("verdict", "texts"),
    [
        (Verdict.NOT_WEB, ["mailto:x@a.example", "javascript:void(0)", "tel:123", "ftp://a.example/"]),
        (Verdict.RELATIVE, ["/a", "page.html", "../x", "?q", "#top", "//a.example/", "v1.2/x", "docs"]),
        (
            Verdict.MAYBE_HOST,
            ["www.x.com/a", "x.com", "b.example/x", "x.com:8080/a", "localhost:80", "10.0.0.1/x"],
        ),
        (Verdict.INVALID, ["http://[oops/x", "http://a.example:8o/", "http://", "http://a b/"]),
        (Verdict.TOO_LONG, ["http://a.example/" + "x" * MAX_URL_BYTES, "http://a.example/" + "é" * 20_000]),
    ],
)
def test_verdicts(verdict, texts):
    assert normalise_urls(pa.array(texts))[1].tolist() == [verdict] * len(texts)


@pytest.mark.parametrize("wanted", [False, True])
def test_the_quick_proofs_agree_with_the_parser(kernels, wanted):
    kernels(wanted)
    odd = zip(scrambles(1, 30_000), scrambles(2, 30_000), strict=True)
    texts = [
        text for a, b in odd for text in (f"http://{a}/{b}", f"https://a.example/{a}{b}", f"http://a{a}.b/")
    ]
    forms = [
        "{}",
        "{}http://a/",
        "http://a{}",
        "http://a/{}",
        "http://a/b{}c",
        "http://a/{}./",
        "https:/{}a/b",
    ]
    texts += [form.format(chr(code)) for code in range(256) for form in forms]
    texts += ["", "http://a/" + "b" * MAX_URL_BYTES, "http://a", "http://a/", "http://ab"]
    urls, verdicts = normalise_urls(pa.array(texts))
    assert list(zip(urls.to_pylist(), verdicts.tolist(), strict=True)) == list(map(normalise_url, texts))


@pytest.mark.parametrize(
    "base", ["http://a.example/", "https://a.example:8/d/e.html?q=/x/y", "http://a.example/d/"]
)
def test_resolving_by_prefix_agrees_with_the_parser(base):
    references = [text for text in scrambles(3, 10_000) if normalise_url(text)[1] == Verdict.RELATIVE]
    resolved = normalise_urls(resolve(pa.repeat(base, len(references)), pa.array(references)))[0].to_pylist()
    assert resolved == [normalise_url(reference, base)[0] for reference in references]


def test_the_whatwg_test_file(public_data):
    cases = json.loads((public_data / "specs/urltestdata.json").read_text())
    checked = 0
    for case in (case for case in cases if isinstance(case, dict)):
        base = case["base"] and normalise_url(case["base"])[0]
        # A lone surrogate cannot be in UTF-8 input, and only web pages are bases.
        if base == "" or any(0xD800 <= ord(c) < 0xE000 for c in case["input"]):
            continue
        is_web = not case.get("failure") and case["protocol"] in ("http:", "https:")
        expected = ""
        if is_web:
            query = "?" + case["search"][1:] if "?" in case["href"].partition("#")[0] else ""
            expected = f"{case['protocol']}//{case['host']}{case['pathname']}{query}"
        assert normalise_url(case["input"], base)[0] == expected, case
        if base is None:
            assert normalise_urls(pa.array([case["input"]]))[0].to_pylist() == [expected]
        checked += 1
    assert checked > 700


@given(
    st.lists(st.text("ab.-:[]1é", min_size=1, max_size=6), unique=True, min_size=1),
    st.sampled_from(["host", "name"]),
)
def test_the_sort_key_agrees_with_node_order(names, kind):
    ordered = pa.array(names).take(node_order(pa.array(names), kind)).to_pylist()
    assert ordered == sorted(names, key=lambda name: order_key(name, kind))


def test_node_order_of_urls():
    hosts = ["shop.com", "shop.com./", "shop.com:8", "shop-two.com", "www.shop.com", "a.org", "[::1]:8"]
    urls = [ada_url.normalize_url(f"http://{host}") for host in hosts]
    expected = [urls[number] for number in (6, 1, 0, 2, 3, 4, 5)]
    assert pa.array(urls).take(node_order(pa.array(urls), "url")).to_pylist() == expected
    assert sorted(urls, key=lambda url: order_key(url, "url")) == expected


@given(st.lists(st.text(max_size=30)), st.integers(-(2**70), 2**70))
def test_the_hash_matches_its_twin(names, seed):
    assert hash_names(pa.array(names, pa.string()), seed).tolist() == [twin.name_hash(n, seed) for n in names]


@pytest.mark.parametrize(
    ("text", "verdict"),
    [
        ("https://www.exahttps://c.com/", Verdict.JOINED),
        ("http://http://c.com/", Verdict.JOINED),
        ("https://a.comHTTP://c.com/x", Verdict.JOINED),
        ("https://web.archive.org/web/2020/https://c.com/", Verdict.VALID),
        ("https://a.com?next=https://c.com/", Verdict.VALID),
    ],
)
def test_two_urls_run_together_are_no_url(text, verdict):
    assert normalise_url(text)[1] == verdict
