"""Random graphs written in each dialect and read back, and the splitter against its slow twin."""

import csv
import io
import json
import re

from hypothesis import given, settings
from hypothesis import strategies as st

from linkkit.readers.delimited.tokenizer import TokenizedText
from linkkit.readers.io import chunks

words = st.text("abxyzé表_-09", min_size=1, max_size=5)
urls = st.builds("http://{}.example/{}".format, st.sampled_from("abc"), st.text("ab/,;|=?#'\"é", max_size=6))
node_kinds = st.sampled_from([urls, st.integers(0, 10**12).map(str), words.map("n{}".format)])
anchors = st.text('ab ,;"\n#é', max_size=12).map(str.strip)
weights = st.integers(0, 9999).map(lambda hundredths: hundredths / 100)
graphs = node_kinds.flatmap(
    lambda nodes: st.lists(st.tuples(nodes, nodes, weights, anchors), min_size=1, max_size=25)
)
chunk_sizes = st.sampled_from([23, 200, 1 << 20])


@given(
    graph=graphs,
    delimiter=st.sampled_from("\t,;|"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    newline=st.sampled_from(["\n", "\r\n"]),
    order=st.permutations(range(4)),
    top=st.sampled_from(["", "\ufeff", "# a, b\n", "My links\n\n"]),
    decimal=st.sampled_from(".,"),
    chunk_size=chunk_sizes,
    ends_line=st.booleans(),
)
@settings(max_examples=120)
def test_tables_read_back(
    read, monkeypatch, graph, delimiter, quoting, newline, order, top, decimal, chunk_size, ends_line
):
    monkeypatch.setattr(chunks, "CHUNK_BYTES", chunk_size)
    rows = [
        (source, target, str(weight).replace(".", decimal), anchor)
        for source, target, weight, anchor in graph
    ]
    if order[0] == 3 and quoting == csv.QUOTE_MINIMAL:
        quoting = csv.QUOTE_ALL  # or an anchor could open a comment
    file = io.StringIO()
    writer = csv.writer(file, delimiter=delimiter, quoting=quoting, lineterminator=newline)
    writer.writerows([row[at] for at in order] for row in [("Source", "TARGET", "weight", "anchor"), *rows])
    result = read(top + file.getvalue().removesuffix("" if ends_line else newline), anchors=True)
    assert (result.columns("source", "target", "weight", "anchor"), result.rejects) == (graph, [])


@given(
    graph=graphs,
    gap=st.sampled_from(["\t", " ", "   ", ",", ";", ", "]),
    weighted=st.booleans(),
    chunk_size=chunk_sizes,
)
@settings(max_examples=200)
def test_bare_edge_lists_read_back(read, monkeypatch, graph, gap, weighted, chunk_size):
    monkeypatch.setattr(chunks, "CHUNK_BYTES", chunk_size)
    edges = [
        (*(end.replace(gap.strip(), "") for end in ends), weight if weighted else None)
        for *ends, weight, _ in graph
    ]
    result = read("".join(gap.join(str(cell) for cell in edge if cell is not None) + "\n" for edge in edges))
    assert (result.columns("source", "target", "weight"), result.rejects) == (edges, [])
    assert result.column("line") == list(range(1, len(edges) + 1))


@given(graph=graphs, as_lists=st.booleans(), escaped=st.booleans(), chunk_size=chunk_sizes)
def test_json_lines_read_back(read, monkeypatch, graph, as_lists, escaped, chunk_size):
    monkeypatch.setattr(chunks, "CHUNK_BYTES", chunk_size)
    objects = [
        {"url": source, "links": [{"url": target, "weight": weight, "text": anchor}]}
        if as_lists
        else {"anchor": anchor, "to": target, "from": source, "weight": weight}
        for source, target, weight, anchor in graph
    ]
    result = read("".join(json.dumps(item, ensure_ascii=escaped) + "\n" for item in objects), anchors=True)
    assert (result.columns("source", "target", "weight", "anchor"), result.rejects) == (graph, [])


def split_slowly(text):
    """Comma-separated rows with their lines, a field at a time."""
    field = re.compile(r' *"((?:[^"]|"")*)" *(,|\r\n?|\n)|([^,\r\n]*)(,|\r\n?|\n)')
    blank = re.compile(r'(?:[\s,]|"\s*")*')
    rows, cells, start = [], [], 0
    for match in field.finditer(text):
        cells.append(match[3] if match[1] is None else match[1].replace('""', '"'))
        if (match[2] or match[4]) != ",":
            if text[start] != "#" and not blank.fullmatch(text, start, match.end()):
                rows.append((len(text[:start].encode().splitlines()) + 1, cells))
            cells, start = [], match.end()
    return rows


soup = st.lists(
    st.sampled_from(["a", "b", '"', '"', ",", ",", "\n", "\n", "\r\n", "\r", " ", "#"]), max_size=30
)


@given(soup.map(lambda parts: "".join(parts) + "\n"))
@settings(max_examples=600)
def test_the_general_tokenizer_agrees_with_a_slow_splitter(text):
    tokenized = TokenizedText(text.encode(), ",")
    columns = [tokenized.column(at).to_pylist() for at in range(tokenized.widths.max(initial=0))]
    rows = [[cell.decode() for cell in row if cell is not None] for row in zip(*columns, strict=True)]
    assert list(zip(tokenized.lines.tolist(), rows, strict=True)) == split_slowly(text)
