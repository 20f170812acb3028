import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from linkkit.urls.normalise import normalise_url
from linkkit.urls.spelling import Spelling
from tests.resolve.duplicates import twin


def clean(path, *strip_params):
    return Spelling(strip_params).apply(pa.array([f"http://a.example{path}"]))[0].as_py()[16:]


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("/%7Ex/%c3%a9?%61=%2f", "/~x/%C3%A9?a=%2F"),
        ("/%2541/100%/%zz/%%341", "/%2541/100%/%zz/%%341"),
        ("/p?utm_source=a&b=2&fbclid=x&a=1", "/p?b=2&a=1"),
        ("/p?UTM_Medium&gclid=1", "/p"),
        ("/p?&utm%5Fsource=a", "/p"),
        ("/p?a=1&amp;utm_source=a", "/p?a=1"),
        ("/p;jsessionid=A1.node2?x=1", "/p?x=1"),
        ("/d;JSESSIONID=A1;v=2/p", "/d;v=2/p"),
        ("/p?PHPSESSID=1&next=/q?a=1;b=2", "/p?next=/q?a=1;b=2"),
        ("/(S(lit3py55t21z5v55vlm25s55))/p.aspx", "/p.aspx"),
        ("/p?session_id=" + "a1" * 16, "/p"),
    ],
)
def test_clean_spellings(path, expected):
    assert clean(path) == expected


@pytest.mark.parametrize(
    "path",
    [
        "/p?id=1&ref=a&page=2&sid=3&q=x", "/p?session_id=12", "/p?", "/p?a=&&b", "/a&utm_source=b",
        "/p?xutm_source=1&gclid2=1", "/p?next=/q?utm_source=a", "/Go_(game)/x",
    ],
)  # fmt: skip
def test_what_may_select_content_stays(path):
    assert clean(path) == path


def test_more_parameters_can_be_stripped():
    assert clean("/p?ref_a=1&ref=2&f%5Bx%5D=3&a.b=4&axb=5", "ref_*", "f[x]", "a.b") == "/p?ref=2&axb=5"
    assert clean("/p;a=1?b=2&c", "*") == "/p"


PIECES = [*"/?&;=%a4", "%7e", "%41", "%c3", "%2F", "utm_x", "jsessionid", "gclid", "x=1", ";jsessionid=1"]


@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=9).map("".join), max_size=30))
def test_spellings_match_the_twin_and_are_final(paths):
    urls = [normalise_url(f"http://a.example/{path}")[0] for path in paths]
    cleaned = Spelling().apply(pa.array(urls, pa.string()))
    assert cleaned.to_pylist() == [twin.clean(url) for url in urls]
    assert Spelling().apply(cleaned) == cleaned
    places, changed, _ = Spelling().changes(pa.array(urls, pa.string()))
    assert dict(zip(places, changed.to_pylist(), strict=True)) == {
        place: twin.clean(url) for place, url in enumerate(urls) if twin.clean(url) != url
    }
