"""A file is read as an edge list only if its shape shows that it is one."""

import pytest

from linkkit.errors import InputError
from tests.readers.reading import FAULTS, read_path

A, B, C, D = (f"https://{name}.example/" for name in "abcd")


@pytest.mark.parametrize(
    ("name", "links"),
    [
        ("pandas-index.csv", [("5", "6"), ("6", "7")]),
        ("clickstream-header.csv", [("Oak", "Acorn"), ("Acorn", "Squirrel"), ("Oak", "Squirrel")]),
        ("gephi-undirected.csv", [("ann", "bo"), ("bo", "cy"), ("bo", "ann"), ("cy", "bo")]),
        ("linkchecker.csv", [(A[:-1], A + "feed.php"), (A + "p", "http://b.example/x")]),
        ("scipy-uint32.mtx", [("1", "2"), ("2", "3"), ("3", "1")]),
        ("crawl-log-title.log", [("http://a.example/", ""), ("http://a.example/p", "")]),
    ],
)
def test_files_that_look_like_plain_edge_lists(name, links):
    result = read_path(FAULTS / name)
    assert (result.links, result.rejects) == (links, [])


@pytest.mark.parametrize(
    ("text", "links"),
    [
        ("\t0\t1\t2\n0\t5\t6\t0.5\n1\t6\t7\t2\n", [("5", "6"), ("6", "7")]),
        (",0,1\n0,5,6\n1,6,7\n2,7,5\n", [("5", "6"), ("6", "7"), ("7", "5")]),
        (",0,1\n3,ann,bo\n9,bo,cy\n", [("ann", "bo"), ("bo", "cy")]),
        (f"0,1\n{A},{B}\n", [(A, B)]),
        ("0,1\n1,2\n", [("0", "1"), ("1", "2")]),
        ("0 1 5\n1 2 3\n2 0 1\n", [("0", "1"), ("1", "2"), ("2", "0")]),
        ("1 2 1 1199145600\n2 3 1 1199145601\n", [("1", "2"), ("2", "3")]),
        (
            "0704.0001 0704.0002\n0704.0002 0704.0003\n",
            [("0704.0001", "0704.0002"), ("0704.0002", "0704.0003")],
        ),
        ("prev_title\tn\tcurr_title\nOak\t5\tAcorn\n", [("Oak", "Acorn")]),
        ("Oak\tAcorn\tlink\t900\nAcorn\tSquirrel\tother\t7\n", [("Oak", "Acorn"), ("Acorn", "Squirrel")]),
        ("Source;Target;Type\na;b;Directed\nb;c;Undirected\n", [("a", "b"), ("b", "c"), ("c", "b")]),
        (f"{A} {B} read more here\n{B} {C} home\n{C} {A}\n", [(A, B), (B, C), (C, A)]),
        ("<ann>\t<bo>\n", [("<ann>", "<bo>")]),
        ("graph\tdigraph\ndl\tn\n", [("graph", "digraph"), ("dl", "n")]),
    ],
)
def test_edge_lists_that_resemble_something_else(read, text, links):
    result = read(text)
    assert (result.links, result.rejects) == (links, [])


OTHER_SHAPES = {
    "adjacency list": [
        (FAULTS / "gephi-adjacency.csv").read_text(),
        (FAULTS / "adjacency-inlinks.txt").read_text(),
        f"{A},{B},{C}\n{B},{C},{D}\n",
        "1: 2 3\n2: 3 4\n",
        "1\t2,3\n2\t3,4,5\n",
        "0 1 2\n1 2\n2\n",
        f"{A}\t{B} {C}\n{B}\t{A}\n",
        "a\tb,c\nb\ta,c\nc\ta\n",
        "a.com b.com c.com\nb.com a.com\n",
        f"source\ttarget\n{A}\t{B}\t{C}\n{B}\t{C}\t{D}\n",
        "ann bo cy di ed\nfay gus hal\nivy jo\n",
    ],
    "adjacency matrix": [
        (FAULTS / "gephi-matrix.csv").read_text(),
        "0 1 1\n1 0 0\n0 1 0\n",
        ",0,1\n0,0,1\n1,1,0\n",
        ",0,1,2\n0,0,2.5,0\n1,1,0,0\n2,0,3,0\n",
        '"A" "B" "C"\n"A" 0 1 1\n"B" 1 0 0\n"C" 0 1 0\n',
        "0,2,0,7\n3,0,0,0\n0,1,0,0\n5,0,0,0\n",
        f"page,{A},{B}\n{A},0,1\n{B},1,0\n",
        "A,B,C\n0,1,1\n1,0,0\n0,1,0\n",
    ],
    "Pajek": [
        (FAULTS / "pajek.net").read_text(),
        "% by hand\r\n*Network x\r\n*vertices 2\r\n*Edges\r\n1 2\r\n",
    ],
    "GML": [
        "graph [\n  node [\n    id 0\n  ]\n]\n",
        'Creator "igraph"\nVersion 1\ngraph\n[\n  directed 1\n]\n',
    ],
    "DOT": ["digraph G {\n  a -> b;\n}\n", '/* made by\n hand */\nstrict graph "a b"\n{\n a -- b\n}\n'],
    "GDF": ["nodedef>name VARCHAR,label VARCHAR\na,A\nedgedef>node1,node2\na,b\n"],
    "GraphML": ['<?xml version="1.0"?>\n<!-- by\n hand -->\n<graphml xmlns="x">\n</graphml>\n'],
    "GEXF": ["\ufeff<?xml version='1.0'?>\n<gexf version='1.2'>\n</gexf>\n"],
    "UCINET": ["DL n=3\nformat = edgelist1\ndata:\n1 2\n"],
    "DIMACS": ["c a road map\np sp 2 1\na 1 2 7\n"],
    "Trivial Graph Format": ["1 home\n2 news\n#\n1 2\n"],
    "RDF": [f"<{A}> <{B}> <{C}> .\n"],
    "node-link JSON": ['{"directed": true, "nodes": [{"id": 1}], "links": [{"source": 1, "target": 1}]}\n'],
    "access log": [f'192.0.2.1 - - [10/Oct/2024:13:55:36 +0000] "GET /a HTTP/1.1" 200 23 "{A}" "x"\n'],
    "CDX": [" CDX N b a m s k r M S V g\n", f"example,a)/ 20240101000000 {A} text/html 200\n"],
    "a log": [
        f"2024-05-01 12:00:01 [scrapy.core.engine] DEBUG: Crawled (200) <GET {A}>\n" * 3,
        "2025-01,Oak,Acorn,900\n2025-01,Acorn,Squirrel,700\n",
        "May  1 12:00:01 host cron[1]: ran\n" * 2,
        f"2024-05-01T12:00:01Z\t{A}\t200\n",
    ],
    "a number each": [
        "ann\t5\n" * 5,
        "1 0.25\n2 0.75\n",
        f"{A}\t0.5\n{B}\t0.25\n",
        "ann\t0.5\nbo\t0.25\n",
        "a.com,3\nb.com,2\n",
    ],
    "numbered rows": [f"0,{A},{B}\n1,{B},{C}\n", "0\tcom.example\n1\torg.example\n"],
    "no source column": [
        "month,here,there,clicks\n2025-01,Oak,Acorn,900\n",
        ",person,friend\n0,Ann,Bo\n1,Bo,Cy\n",
        "person,friend,years\nAnn,Bo,3\nBo,Cy,4\n",
    ],
}


@pytest.mark.parametrize(
    ("name", "text"), [(name, text) for name in OTHER_SHAPES for text in OTHER_SHAPES[name]]
)
def test_other_shapes_are_refused_by_name(read, name, text):
    with pytest.raises(InputError, match=name):
        read(text)


def test_naming_the_columns_overrides_the_shape(read):
    assert read("2025-01,Oak,Acorn,900\n", source_column="2", target_column="3").links == [("Oak", "Acorn")]
    assert read("a;b;c\nb;c;a\n", target_column="2").links == [("a", "b"), ("b", "c")]
    assert read(",person,friend\n0,Ann,Bo\n", input_header=True).links == [("Ann", "Bo")]


@pytest.mark.parametrize(
    ("header", "row", "joined"),
    [
        ("source\ttarget\n", f"{A}\t{B}\n", f"{A}\thttps://www.exa{C}\t{D}\n"),
        ("source\ttarget\n", "1\t2\n", "1\t23\t4\n"),
        ("from to\n", f"{A} {B}\n", f"{A} https://www.exa{C} {D}\n"),
        ("# no header\n", f"{A}\t{B}\n", f"{A}\thttps://www.exa{C}\t{D}\n"),
        ("source\ttarget\trel\n", f"{A}\t{B}\tme\n", f"{A}\t{B}\tno{C}\t{D}\tme\n"),
    ],
)
def test_two_rows_joined_by_a_restart_are_a_bad_row(read, header, row, joined):
    result = read(header + row * 20 + joined + row)
    assert (len(result.rows), list(result.bad)) == (21, [22])


@pytest.mark.parametrize("rows", [0, 1, 2])
def test_a_joined_row_in_a_short_file_is_bad_too(read, rows):
    result = read("source\ttarget\n" + f"{A}\t{B}\n" * (rows + 1) + f"{A}\thttps://www.exa{C}\t{D}\n")
    assert list(result.bad) == [rows + 3]
