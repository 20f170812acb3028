import gzip

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from linkkit.errors import InputError
from linkkit.readers import NODE, Column, read_table
from tests.readers.reading import FIXTURES

A, B = "http://a.example/", "http://b.example/"
SCORE = Column("score", ("authority",), numeric=True)
WEIGHT = Column("weight", ("score",), numeric=True, required=False)
JUDGMENTS = [Column("query", ("qid",)), NODE, Column("grade", numeric=True)]


@pytest.fixture
def table(write):
    def rows(content, *columns, **options):
        found = read_table(write(content), columns, **options).drop_columns("line")
        return [tuple(row.values()) for row in found.to_pylist()]

    return rows


@pytest.mark.parametrize("number", [SCORE, WEIGHT])
@pytest.mark.parametrize(("a", "b"), [(A, B), ("Bede", "Ely"), ("7", "30"), ("a.com", "b.org")])
@pytest.mark.parametrize(
    "text",
    [
        "{a}\t2.5\n{b}\t3\n",
        "{a},2.5\n{b},3",
        "{a}  2.5\n{b} 3\n",
        "{a};2,5\r\n{b};3\r\n",
        '\ufeff"{a}","2.5"\n\n# note\n"{b}","3"\n,\n',
        "url,score,domain\n{a},2.5,a.example\n{b},3,b.example\n",
        "My scores;\n\n SCORE ; Node \n2,5;{a}\n3;{b}\n",
        "page,score\n{a},2.5\n{b},3\nTotal,5.5\n",
        "node,priority\n{a},2.5\n{b},3\n",
        "{a}\t2.5\t0.1\n{b}\t3\t0.2\n",
        "{a}\tnutch.score=2.5\n{b}\tnutch.score=3\n",
        '{{"node": "{a}", "score": 2.5}}\n{{"Score": "3", "URL": "{b}"}}\n',
    ],
)
def test_a_node_and_a_number_however_saved(table, text, a, b, number):
    assert table(text.format(a=a, b=b), NODE, number) == [(a, 2.5), (b, 3)]


@pytest.mark.parametrize("columns", [[NODE], [NODE, WEIGHT]])
@pytest.mark.parametrize("header", ["", "url\n", "Seeds for May\n\nURL\n"])
@pytest.mark.parametrize(
    "names",
    [
        [f"{A}x,y", f"{B}z,w"],
        [f"{A}x,1", B],
        [f"{A}0,7340,L-1,00.html", f"{A}0,7340,L-2,00.html"],
        [f"{A};id=a", f"{B}a b"],
        ["Washington, D.C.", "Apollo 11", "Page"],
        ["a.com", "localhost", B],
    ],
)
def test_a_list_is_not_split(table, names, header, columns):
    assert [row[0] for row in table(header + "\n".join(names), *columns)] == names


@pytest.mark.parametrize(
    "text",
    [
        f"F+ {A}\nF+ {B}\n",
        f"{A}\tnutch.score=2\n{B}\tnutch.score=3\n",
        f"url,score,domain\n{A},1,a.example\n{B},1,b.example\n",
        f"{A},0.5,a.example\n{B},1e-7,b.example\n",
        f"{A},\n{B},\n",
        f"url,\n{A},\n{B},\n",
        f'"{A}","x"\n"{B}","y"\n',
        f"My list\n{A}\n{B}\n",
        f"url\n{A}\nurl\n{B}\n",
        f"```\n{A}\n{B}\n```\n",
        gzip.compress(f"{A}\n{B}\n".encode()),
    ],
)
def test_fetch_lists_read_back(table, text):
    assert table(text, NODE) == [(A,), (B,)]


@pytest.mark.parametrize(
    "text",
    [
        "201 0 doc-1 2\n202 0 doc-2 -2\n",
        "201\tQ0\tdoc-1\t2\n202\tQ0\tdoc-2\t-2\n",
        "201,doc-1,2\n202,doc-2,-2\n",
        "grade;page;qid\n2;doc-1;201\n-2;doc-2;202\n",
    ],
)
def test_judgments(table, text):
    assert table(text, *JUDGMENTS) == [("201", "doc-1", 2), ("202", "doc-2", -2)]


@pytest.mark.parametrize(("a", "b"), [(A, B), ("7", "30"), ("a.com", "b.org")])
@pytest.mark.parametrize("text", ["{a} 2,5\n{b} 3,0\n", "thing\tamount\n{a}\t2.5\n{b}\t3\n"])
def test_what_only_the_shape_of_the_nodes_makes_clear(table, text, a, b):
    assert table(text.format(a=a, b=b), NODE, SCORE) == [(a, 2.5), (b, 3)]


def test_common_crawls_ranks():
    found = read_table(FIXTURES / "ranks.txt", [NODE, SCORE]).to_pylist()
    assert found[0] == {"node": "www.a.example", "score": 1.44e7, "line": 2}


def test_parquet_and_other_columns(table, tmp_path):
    pq.write_table(pa.table({"size": [5], "Score": [0.1], "id": [7]}), tmp_path / "scores")
    assert table((tmp_path / "scores").read_bytes(), NODE, SCORE, keep_others=True) == [("7", 0.1, "5")]
    assert table("size,node,colour\n5,a,red\n", NODE, keep_others=True) == [("a", "5", "red")]


@pytest.mark.parametrize("text", ["", "# none yet\n", "node,score\n"])
def test_an_empty_file_is_an_empty_table(write, text):
    found = read_table(write(text), [NODE, SCORE])
    assert (len(found), found.column_names) == (0, ["node", "score", "line"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a\t1\n" * 50 + "b\tmany\n", "line 51: the score 'many' is not a number"),
        (f"{A}\tmany\n{B}\t1\n", "line 1: the score 'many' is not a number"),
        ("a,1\nb\nc,2\n", "line 2: the score is missing"),
        (f"{A}\n{B}\n", "line 1: the score is missing"),
        ("url,left,right\na,1,2\n", "line 1: no score column among 'url', 'left', 'right'"),
        ("a\t12\nb\t1.200\n", "line 2: .*`decimal="),
        ("a\t1,234\n", "line 1: .*`decimal="),
        (b"a\t1\n\xe9\t2\n", "line 2: .*`encoding`"),
        ('{"node": "a", "score": 1}\n{"node": "b"}\n', "line 2: no score column"),
    ],
)
def test_a_bad_value_is_an_error_with_its_line(table, small_chunks, text, message):
    with pytest.raises(InputError, match=message):
        table(text, NODE, SCORE)
