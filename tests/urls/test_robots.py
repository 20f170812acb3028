import gzip
import json
import random

import pyarrow as pa
import pytest
from protego import Protego

from linkkit.urls import robots
from linkkit.urls.normalise import normalise_url
from linkkit.urls.robots import crawl_delay, deciding_rule, forbidden, read_robots


def blocked(content, paths, agent="*"):
    body = read_robots(content if isinstance(content, bytes) else content.encode())[0]
    verdicts = forbidden(body, pa.array([f"http://a.example{path}" for path in paths]), agent)
    return [path for path, verdict in zip(paths, verdicts, strict=True) if verdict]


def test_googles_cases(public_data):
    differences = set()
    with gzip.open(public_data / "specs/robots-cases.jsonl.gz") as lines:
        cases = [case for case in map(json.loads, lines) if not case["google_only"]]
    for case in cases:
        body = read_robots(case["robots"].encode("latin-1"))[0]
        url = normalise_url(case["url"])[0]
        if forbidden(body, pa.array([url]), case["agent"])[0] == case["allowed"]:
            differences.add((case["url"].split("/", 3)[3], case["agent"]))
    assert len(cases) == 378
    assert differences == {
        *(("robots.txt", agent) for agent in ("asdfbot", "BarBot", "AB", "XYZ")),
        *((f"foo/bar/{name}", "FooBot") for name in ("ツ", "baz")),
        *((path, "AB42bot") for path in ("", "foo/bar")),
    }


def test_the_batch_matcher_agrees_with_protego():
    chance = random.Random(1)
    parts = [
        "/",
        "/",
        "x",
        "y",
        "xy",
        ".",
        "?",
        "=",
        "&",
        "%2F",
        "%2f",
        "%78",
        "%3F",
        "%C3%A9",
        "%c3%a9",
        "(",
        "$",
    ]

    def text(choices):
        return "".join(chance.choices(choices, k=chance.randrange(5)))

    for _ in range(300):
        # Protego measures a rule's length otherwise, and lets a last `$` match itself too.
        rules = [f"{chance.choice('//*')}{text([*parts, *'***é'])}" for _ in range(chance.randrange(1, 8))]
        body = "User-agent: *\n" + "".join(f"Disallow: {rule}\n" for rule in rules)
        urls = [f"http://x.y/{text(parts[:-1])}" for _ in range(50)]
        library = Protego.parse(body)
        assert list(forbidden(body, pa.array(urls))) == [not library.can_fetch(url, "bot") for url in urls], (
            body
        )


@pytest.mark.parametrize(
    ("agent", "expected"),
    [("*", ["/all"]), ("ExampleBot/2.1", ["/own", "/more"]), ("Example", ["/all"]), ("360Spider", ["/3"])],
)
def test_groups(agent, expected):
    content = (
        "User-agent: *\rDisallow: /all # why\r\rUser-agent: 360Spider\rDisallow: /3\r"
        "User-agent: examplebot\rCrawl-delay: 5\rUser-agent: Some web spider\rDisallow: /own\r"
        "User-agent: EXAMPLEBOT/1.0\rDisallow: /more"
    )
    assert blocked(content, ["/all", "/3", "/own", "/more"], agent) == expected


def test_bytes_that_are_not_utf8():
    assert blocked(b"User-agent: *\nDisallow: /caf\xe9", ["/caf%E9", "/cafe"]) == ["/caf%E9"]


def test_sitemap_lines_are_kept_apart_from_rules():
    content = b"<html>\nSITEMAP : http://a.example/s.xml # all\nUser-agent: *\nDisallow: /"
    assert read_robots(content) == ("User-agent: *\nDisallow: /\n", ["http://a.example/s.xml"])


def test_the_deciding_rule():
    body = "User-agent: *\nDisallow: /a\nDisallow: /*?sort=\nAllow: /a/open\nDisallow: /b\n"
    found = [
        deciding_rule(body, f"http://a.example{path}") for path in ("/a/x", "/a/open", "/c?sort=1", "/c")
    ]
    assert found == ["Disallow: /a", "Allow: /a/open", "Disallow: /*?sort=", None]


def test_a_file_is_read_to_the_last_whole_line_within_the_limit():
    content = "User-agent: *\nDisallow: /early\n#".ljust(robots.MAX_BYTES - 12, "#") + "\nDisallow: /late\n"
    assert blocked(content, ["/early", "/late", "/"]) == ["/early"]


def test_hostile_files():
    agents = "".join(f"User-agent: {'ab'[n % 2] * (n % 9)}x{n}\n" for n in range(5000))
    rules = "".join(f"Disallow: /*a*a*a*z{n}z\n" for n in range(8000))
    content = f"{agents}User-agent: *\n{rules}Disallow: /{'*a' * 50_000}b\n"
    paths = ["/" + "a" * 500, "/aaaz7999z", "/aaaz1z"]
    assert blocked(content, paths) == paths[1:]


@pytest.mark.parametrize(
    ("allowed", "forbidden_by", "path", "is_blocked"),
    [
        ("/find?a&b", "/*secret-x", "/find?a&b=secret-x", True),
        ("/*public", "/list?", "/list?public", False),
        ("/a?b", "/a*b", "/a?b", False),
        ("/a:b,c", "/a*long", "/a:b,c/long", True),
        ("/é", "/*xyz", "/%C3%A9xyz", False),
        ("/a%20", "/a*bc", "/a%20bc", False),
        ("/d/index.html", "/d/", "/d/", False),
    ],
)
def test_the_rule_with_the_most_octets_wins(allowed, forbidden_by, path, is_blocked):
    lines = [f"Allow: {allowed}", f"Disallow: {forbidden_by}"]
    for order in (lines, lines[::-1]):
        assert bool(blocked("\n".join(["User-agent: *", *order]), [path])) == is_blocked


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_a_byte_order_mark_gives_the_encoding(encoding):
    content = "\ufeffUser-agent: *\r\nDisallow: /é\r\n".encode(encoding)
    assert robots.opens_as_robots(content) and blocked(content, ["/%C3%A9", "/e"]) == ["/%C3%A9"]


@pytest.mark.parametrize(("agent", "seconds"), [("*", 0.5), ("SlowBot/1", 30), ("odd", 0), ("free", 0)])
def test_crawl_delay(agent, seconds):
    content = (
        b"User-agent: slowbot\nCrawl-delay: 30\nUser-agent: *\ncrawl-delay: .5 # s\nDisallow: /x\n"
        b"User-agent: odd\nCrawl-delay: -inf\nUser-agent: free\nDisallow:\n"
    )
    assert crawl_delay(read_robots(content)[0], agent) == seconds


def test_globs_and_regexes_agree(monkeypatch):
    chance = random.Random(2)
    parts = [*"//xy2F.?=$%", "%2F", "%2f", "%78", "%3F", "%2A", "%24", "%25", "%20", "%C3%A9", "%c3%a9"]

    def text(choices):
        return "".join(chance.choices(choices, k=chance.randrange(4)))

    seen = set()
    for _ in range(300):
        lines = (
            f"{chance.choice(['Allow', 'Disallow'])}: {chance.choice('//*')}{text([*parts, *'*****é'])}"
            for _ in range(chance.randrange(1, 12))
        )
        content, paths = "\n".join(["User-agent: *", *lines]), [f"/{text(parts)}" for _ in range(50)]
        monkeypatch.setattr(robots, "_FEW_URLS", 50)
        by_globs = blocked(content, paths)
        monkeypatch.setattr(robots, "_FEW_URLS", 0)
        assert blocked(content, paths) == by_globs, content
        seen.add(len(by_globs))
    assert len(seen) > 10


def test_leaving_out_the_rules_that_no_url_names_changes_no_verdict(monkeypatch):
    chance, words = (
        random.Random(0),
        ["a", "ab", "%61b", "b_c", "index.html", "a/index.html", "?q=", "*", "é"],
    )
    for _ in range(300):
        lines = []
        for _ in range(chance.randrange(12)):
            path = "".join(chance.sample(words, chance.randrange(3)))
            rule = f"{chance.choice(['Allow', 'Disallow'])}: /{path}"
            agent = f"User-agent: {chance.choice(['*', 'bot', 'other'])}"
            lines.append(chance.choice([rule, rule, agent]) + chance.choice(["\n", "\n", "\n", "\r", "\r\n"]))
        body, paths = "".join(lines), ["", "a/", *words[:-2]]
        urls = pa.array([f"http://x.y/{path}" for path in chance.sample(paths, 2)])
        verdicts = []
        for few_urls in (2, 0):
            monkeypatch.setattr(robots, "_FEW_URLS", few_urls)
            verdicts.append(forbidden(body, urls, "bot").tolist())
        assert verdicts[0] == verdicts[1], body


def test_an_allowed_index_page_allows_its_folder():
    assert blocked("User-agent: *\nDisallow: /\nAllow: /index.html\n", ["/", "/a"]) == ["/a"]
