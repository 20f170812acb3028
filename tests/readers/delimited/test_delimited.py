import gzip
import pickle

import pytest

from linkkit.errors import InputError, UsageError
from linkkit.options import ReadOptions
from linkkit.readers.inputs import open_split, splittable_table
from linkkit.readers.io import chunks

A, B, C = "http://a.example/", "http://b.example/", "http://c.example/"
BOM = "\ufeff"

SAVINGS = {
    "tabs": "{a}\t{b}\n{b}\t{c}\n",
    "commas": "{a},{b}\n{b},{c}\n",
    "semicolons": "{a};{b}\n{b};{c}\n",
    "pipes": "{a}|{b}\n{b}|{c}\n",
    "runs of spaces": "  {a}    {b}\n{b} {c} \n",
    "runs of tabs": "{a}\t\t{b}\n{b}\t\t\t{c}\n",
    "tabs and spaces": "{a}\t{b}\n{b} {c}\n",
    "crlf": "source,target\r\n{a},{b}\r\n{b},{c}\r\n",
    "cr": "source,target\r{a},{b}\r{b},{c}\r",
    "no final newline": "{a}\t{b}\n{b}\t{c}",
    "byte-order mark": BOM + '"source","target"\n{a},{b}\n{b},{c}\n',
    "comments": "# one, two\n\n{a},{b}\n# three\n{b},{c}\n",
    "konect": "% sym unweighted\n% 2 3 3\n{a} {b}\n{b} {c}\n",
    "header in a comment": "# made today\n# target\tsource\n{b}\t{a}\n{c}\t{b}\n",
    "title rows": "Links from May to June,\n,\nSource,Target\n{a},{b}\n{b},{c}\n",
    "title without a header": "Links from May to June\n\n{a} {b}\n{b} {c}\n",
    "excel's hint": "sep=;\nfrom;to\n{a};{b}\n{b};{c}\n",
    "blank rows": "source,target\n\n{a},{b}\n   \n,\n{b},{c}\n,,\n\n",
    "header spelling": " Destination URL , SOURCE_url \n{b},{a}\n{c},{b}\n",
    "spaces around values": 'source, target\n {a} , "{b}"\n{b}\u00a0, {c}\n',
    "all quoted": '"src","dst"\n"{a}","{b}"\n"{b}","{c}"\n',
    "quoted line break": 'note,source,target\n"one, ""two""\nthree",{a},{b}\n,{b},{c}\n',
    "short rows": "source\ttarget\trel\n{a}\t{b}\n{b}\t{c}\t\n",
    "trailing separators": "source,target,\n{a},{b},\n{b},{c},,\n",
    "pandas' index": ",source,target\n0,{a},{b}\n1,{b},{c}\n",
    "r's row names": '"from" "to"\n"1" "{a}" "{b}"\n"2" "{b}" "{c}"\n',
    "joined by cat": BOM + "src\tdst\n{a}\t{b}\n" + BOM + "src\tdst\n{b}\t{c}\n",
    "referrer and url": "url,referrer\n{b},{a}\n{c},{b}\n",
}


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize(
    "names", [(A, B, C), ("1", "2", "30"), ("Bede", "null", "NA"), ("a.com", "b.org", "c.de")]
)
def test_every_saving_gives_the_same_links(read, saving, names):
    a, b, c = names
    result = read(SAVINGS[saving].format(a=a, b=b, c=c))
    assert (result.links, result.rejects) == ([(a, b), (b, c)], [])


@pytest.mark.parametrize(
    ("text", "links"),
    [
        (f"{A}#top\t{B}\n", [(f"{A}#top", B)]),
        ("007\t7\n", [("007", "7")]),
        ("New York,Los Angeles\nSan Jose,El Paso\n", [("New York", "Los Angeles"), ("San Jose", "El Paso")]),
        ("Smith, J;Doe, A\n", [("Smith, J", "Doe, A")]),
        (f"{A}x,y {B}\n{B}z,w {C}\n", [(f"{A}x,y", B), (f"{B}z,w", C)]),
        (f"{A};id=1,{B};id=1\n", [(f"{A};id=1", f"{B};id=1")]),
        (f"{A}\t\n", [(A, "")]),
        (f"{A}\t/relative\n", [(A, "/relative")]),
        ("a\t\nb\tc\n", [("a", ""), ("b", "c")]),
        ("a 1\n1 2\n2 3\n", [("a", "1"), ("1", "2"), ("2", "3")]),
        ("0 1 {}\n1 2 {'weight': 3}\n", [("0", "1"), ("1", "2")]),
        ("source\ta\nb\tsource\n", [("source", "a"), ("b", "source")]),
        ('a\t"b\nc\td\ne\tf"\n', [("a", '"b'), ("c", "d"), ("e", 'f"')]),
        ('"Weird_Al"_Yankovic\tb\n', [('"Weird_Al"_Yankovic', "b")]),
        (f'source,target,anchor\n{A},{B},"x\n{B},{C},y\n{C},{A},z"\n', [(A, B), (B, C), (C, A)]),
        ("source,target,count\na,b,2\nTotal,,2\n", [("a", "b")]),
        ("from,to,type,follow\na,b,internal,1\n", [("a", "b")]),
        ("", []),
        ("# nothing\n\n", []),
        ("source,target\n", []),
    ],
)
def test_rows_that_invite_a_misreading(read, text, links):
    result = read(text)
    assert (result.links, result.rejects) == (links, [])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"source,anchor\n{A},x\n", "line 1: no target column among 'source', 'anchor'.*`target_column`"),
        ("source,anchor\na,x\n", "no target column"),
        (f"foo,bar\n{A},{B}\n", "no source column.*`input_header=True`"),
        ("p q\n1 2\n2 3\n", "`input_header=False`"),
        (f"source,target,destination\n{A},{B},{C}\n", "both 'target' and 'destination'.*`target_column`"),
        (f"url,href,target\n{A},{B},_blank\n", "could be the target"),
        (f"{A}\n{B}\n", "only one column"),
        ("a;1,b;2\nc;3,d;4\n", "commas or semicolons.*`delimiter`"),
        ("a,b\nsource,target\nc,d\n", "line 2: this looks like a header"),
        (f"source,target\n{A},{B}\ntarget,source\n{A},{B}\n", "another order"),
        ("source;target;weight\na;b;2\na;c;1,234\n", "line 3: the weight '1,234' .*`decimal="),
        ("source;target;weight\na;b;2\na;c;1.234\n", "'1.234' .*`decimal="),
        ("a,b\nb,c\n".encode("utf-16"), "binary.*`encoding='utf-16'`"),
        (bytes(range(256)) * 4, "binary"),
        (b"PK\x03\x04rest", "zip archive"),
        ("<!DOCTYPE html>\n<p>Not found, sorry\n", "HTML"),
    ],
)
def test_what_cannot_be_read_says_why(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


@pytest.mark.parametrize(
    ("text", "options", "links"),
    [
        ("p,q\na,b\n", {"input_header": True}, [("a", "b")]),
        ("from,to\na,b\n", {"input_header": False}, [("from", "to"), ("a", "b")]),
        ("p,q,r\na,b,c\n", {"source_column": "R", "target_column": "p"}, [("c", "a")]),
        ("a,b,c\n", {"source_column": "3", "target_column": "2"}, [("c", "b")]),
        ("a,b\n", {"source_column": "2"}, [("b", "a")]),
        ("a,b\n", {"source_column": "02"}, [("b", "a")]),
        ("a,b\n", {"target_column": "01"}, [("b", "a")]),
        ("source,target,to\na,b,c\n", {"target_column": "to"}, [("a", "c")]),
        ("source,other\na,b\n", {"target_column": "other"}, [("a", "b")]),
        ("a;1,b;2\n", {"delimiter": ","}, [("a;1", "b;2")]),
        ("a;1,b;2\n", {"input_format": "csv"}, [("a;1", "b;2")]),
        ("a:b\n", {"delimiter": ":"}, [("a", "b")]),
        ("a\x01b\nb\x01c\nc\x01d\nd\x01e\n", {"delimiter": "\x01"}, [*zip("abcd", "bcde", strict=True)]),
        ("é,ü\n".encode("cp1252"), {"encoding": "cp1252"}, [("é", "ü")]),
        ("src,dst\r\né,ü\r\n".encode("utf-16"), {"encoding": "utf-16"}, [("é", "ü")]),
    ],
)
def test_options_settle_it(read, text, options, links):
    assert read(text, **options).links == links


@pytest.mark.parametrize("options", [{"encoding": "klingon"}, {"encoding": "hex"}, {"delimiter": "::"}])
def test_senseless_options(read, options):
    with pytest.raises(UsageError):
        read("a,b\n", **options)


def test_bad_rows_have_their_line_and_cause(read):
    result = read(
        b"# links\nsource,target,weight,fetched_at,fetch_status,nofollow\n"
        b"a,b,1,,,\na\na,b,-1\na,b,many\na,b,nan\na,b,1,yesterday\na,b,1,2999-01-01\na,b,1,,OK\n"
        b'a,b,1,,,perhaps\na,\xe9\na,b,1,,,,surplus\na,"b\na,c\n'
    )
    assert result.columns("target", "line") == [("b", 3), ("c", 15)]
    causes = [
        "target is missing", "'-1' is negative", "'many' is not a number", "'nan' is not a number",
        "'yesterday' is not a time", "in the future", "not an HTTP status", "neither true nor false",
        "`encoding`", "more than 6 fields", "opens a quote",
    ]  # fmt: skip
    assert list(result.bad) == list(range(4, 15))
    assert all(cause in reason for cause, reason in zip(causes, result.bad.values(), strict=True))
    assert [reject.text for reject in result.rejects[:2]] == ["a", "a,b,-1"]


@pytest.mark.parametrize(
    ("text", "options", "weights"),
    [
        ("a b 2\na c 1e-3\na d\n", {}, [2, 0.001, None]),
        ("a,b\na,c\na,d,4\n", {}, [None, None, 4]),
        ("a b 1,5\na c 2,5\n", {}, [1.5, 2.5]),
        ("a;b;1,5\na;c;1,234\na;d;1.234,5\na;e;1 000\n", {}, [1.5, 1.234, 1234.5, 1000]),
        ('a,b,"1,234.5"\na,c,"1,234"\n', {}, [1234.5, 1234]),
        ("a;b;0,5\na;c;1.234\n", {}, [0.5, 1234]),
        ("a\tb\t1.234\n", {}, [1.234]),
        ("a\tb\t1,234\n", {"decimal": ","}, [1.234]),
        ("a\tb\t1,234\n", {"decimal": "."}, [1234]),
        ("a\tb\tfriend\n", {}, [None]),
        ('{"from": "a", "to": "b", "weight": 1.234}\n\n', {"decimal": ","}, [1.234]),
        ("count,source,target\n3,a,b\n", {}, [3]),
    ],
)
def test_weights(read, text, options, weights):
    assert read(text, **options).column("weight") == weights


def test_the_decimal_mark_holds_in_every_chunk(read, small_chunks):
    assert set(read("a;b;0,5\n" + "a;b;1,250\n" * 50).column("weight")) == {0.5, 1.25}


def test_optional_columns(read):
    text = (
        "source,target,rel,fetched_at,fetch_status,status,crawl_date,anchor\n"
        "a,b,noopener NoFollow,20240131,301,404,2020,Hi\na,c,nofollowing,,,,,\na,d,ugc,,200.0,,,\n"
    )
    result = read(text)
    assert result.columns("nofollow", "status") == [(True, 301), (False, None), (True, 200)]
    assert result.rows[0]["fetched_at"].isoformat() == "2024-01-31T00:00:00+00:00"
    assert "anchor" not in result.rows[0]
    assert read(text, anchors=True).column("anchor") == ["Hi", "", ""]
    assert list(read("source,target,status\na,b,404\n").rows[0]) == ["source", "target", "line"]


def test_a_line_past_the_limit_is_one_bad_row(read, small_chunks, monkeypatch):
    monkeypatch.setattr(chunks, "MAX_LINE_BYTES", 500)
    result = read("a\tb\n" * 3 + "c\t" + "x" * 2000 + "\nd\te\n")
    assert result.columns("source", "line")[-1] == ("d", 5)
    assert result.bad == {4: chunks.LONG_LINE}


def test_a_first_line_past_the_limit_is_refused(read):
    with pytest.raises(InputError, match="line 1: the line is longer than 16 MB"):
        read(b"x" * (17 << 20))


def test_splits_that_lie_end_to_end_give_each_row_once(write):
    path = write(text := "Title\nto,from,note\n" + "".join(f'{n + 1},{n},"a\nb"\n' for n in range(30)))
    table = pickle.loads(pickle.dumps(splittable_table(path, ReadOptions())))
    sources, lines = [], 0
    for start in range(0, len(text), 7):
        with open_split(path, table, start, start + 7) as split:
            for rows in (piece() for piece in split.pieces):
                sources += rows.table["source"].to_pylist()
                lines += rows.line_count
    assert (sources, lines) == ([str(n) for n in range(30)], 62)
    assert splittable_table(write(gzip.compress(text.encode())), ReadOptions()) is None
