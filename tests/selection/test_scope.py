import pyarrow as pa
import pytest

from linkkit.errors import InputError
from linkkit.selection.scope import Scope
from tests.graphs import table, url, write

URLS = {
    "home": "http://a.example/",
    "calendar": "http://a.example/cal/2024?d=1",
    "secure": "https://a.example/cal/",
    "irish": "https://www.shop.ie/caf%C3%A9/menu.pdf",
    "british": "http://shop.co.uk/x.a.example/",
    "news": "https://w.pl/news",
    "story": "https://w.pl/news,123",
    "deep": "http://b.a.example:8080/a+b",
}


@pytest.mark.parametrize(
    ("line", "matched"),
    [
        ("*.ie", "irish"),
        ("*.co.uk", "british"),
        (".UK", "british"),
        ("http://a.example/cal/*", "calendar"),
        ("HTTP://A.example:80/cal/*?d=*", "calendar"),
        ("*://a.example/cal/*", "calendar secure"),
        ("http*://a.example/cal/*", "calendar secure"),
        ("*://*/*.pdf", "irish"),
        ("*://*/café/*", "irish"),
        ("*://*.a.example*/*", "deep"),
        ("*://*/a+*", "deep"),
        ("*://*/c%61f%c3%a9/*", "irish"),
        ("https://*.ie", "irish"),
        (r"re:/cal/\d{2,4}\?", "calendar"),
        ("re:(?i)MENU|,1", "irish story"),
        ("https://w.pl/news,123", "story"),
        ("https://w.pl/news", "news"),
        ("https://w.pl/news,124", ""),
        ("https://w.pl/news;1", ""),
        ("a.example", "home calendar secure deep"),
    ],
)
def test_what_a_line_matches(linkkit, line, matched):
    rows, rules = "".join(f"{page}\t\n" for page in URLS.values()), write("rules", f"{line}\n")
    expected = {URLS[name] for name in matched.split()}
    assert set(linkkit("select", "--include", rules, stdin=rows).lines) == expected
    assert set(linkkit("select", "--exclude", rules, stdin=rows).lines) == set(URLS.values()) - expected
    backwards = pa.array([*URLS.values()][::-1])
    assert set(backwards.filter(Scope([[line]], "url").matches_names(backwards)).to_pylist()) == expected


@pytest.mark.parametrize(
    ("line", "meant"),
    [
        ("com", "*.com"),
        ("co.uk", "*.co.uk"),
        ("*.jpg", "*://*/*.jpg"),
        (".pdf", "*://*/*.pdf"),
        ("*.tar.gz", "*://*/*.tar.gz"),
        ("*.zip", "*://*/*.zip"),
        ("*.mov", "*://*.mov/*"),
        ("*", "*://*"),
        ("login.php", "*://*/login.php"),
        ("b.com/private", "*://b.com/private*"),
        ("*.b.com/private/*", "*://*.b.com/private/*"),
        ("/cal/*", "*://*/cal/*"),
        ("*/cal/*", "*://*/cal/*"),
        ("shop*.com", "*://shop*.com/*"),
        ("*sessionid*", "*://*/*sessionid*"),
        (r"^https://a\.com/.*", r"re:^https://a\.com/.*"),
        ("re:(a", "RE2"),
        (r"re:(a)\1", "RE2"),
        ("re:", "no pattern"),
        ("ftp://a.com/", "http://"),
    ],
)
def test_a_line_that_would_match_nothing_shows_the_spelling_meant(linkkit, line, meant):
    for lines, number in ((f"{line}\n", 1), (f"a.example\n{line}\n", 2)):
        error = linkkit("select", "--exclude", write("out", lines), stdin=f"{url('a')}\t\n", status=1).err
        assert f"out, line {number}" in error and meant in error
    if "*" in meant:
        Scope([[meant]], "url")


@pytest.mark.parametrize(
    "line", ["intranet", "localhost", "wiki.corp", "*.lan", "10.0.0.1", "::1", "github.io"]
)
def test_private_hosts_are_hosts(line):
    hosts = ["intranet", "localhost", "wiki.corp", "x.lan", "10.0.0.1", "[::1]", "me.github.io"]
    assert Scope([[line]], "url").matches_names(pa.array([f"http://{host}/" for host in hosts])).sum() == 1


@pytest.mark.parametrize(
    "line", ["www.a.com", "a.com", "*.com", "http://www.a.com/x*", "*://*.a.com/*", "http://www.a.com:81/*"]
)
def test_a_dot_after_the_host_gets_past_no_rule(line):
    assert (
        Scope([[line]], "url")
        .matches_names(pa.array(["http://www.a.com./x", "http://www.a.com.:81/x"]))
        .any()
    )


def test_exclude_wins_over_include(linkkit):
    rows = "".join(f"{page}\t\n" for page in URLS.values())
    options = ["--include", write("in", "a.example\n"), "--exclude", write("out", "*://*/cal/*\n")]
    answers = linkkit("explain", "-", *URLS.values(), *options, "--json", stdin=rows).json
    assert [answer["reason"] for answer in answers[:4]] == [
        "selected",
        "excluded",
        "excluded",
        "not_included",
    ]


def test_a_url_stands_for_its_redirects_end_but_a_host_does_not(linkkit):
    rows = table("source target fetch_status", "a b 301")
    assert linkkit("select", "--exclude", write("out", f"{url('a')}\n"), stdin=rows).lines == []
    assert linkkit("select", "--exclude", write("out", "a.example\n"), stdin=rows).lines == [url("b")]


def test_many_wildcards_and_a_hostile_expression_finish():
    scope = Scope([[f"*://*/dir{number}/*" for number in range(1000)], ["re:(a+)+$"]], "url")
    urls = pa.array(["http://a.example/dir999/x", "http://a.example/" + "a" * 5000 + "!"])
    assert scope.matches_names(urls).tolist() == [True, False]


def test_a_graph_of_hosts_has_no_urls_to_match():
    with pytest.raises(InputError, match="nodes are hosts"):
        Scope([["*://a.example/cal/*"]], "host")
