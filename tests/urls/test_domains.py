from pathlib import Path

import pyarrow as pa
import pytest

from linkkit.urls.domains import are_possible, are_public, domain_of
from linkkit.urls.normalise import normalise_url


def counts(linkkit, hosts, *options):
    facts = linkkit(
        "info", "--json", *options, stdin="".join(f"http://{host}/\t\n" for host in hosts.split())
    ).json
    return facts["hosts"], facts["domains"]


@pytest.mark.parametrize(
    ("hosts", "expected"),
    [
        ("maß.example xn--ma-hia.example mass.example my_blog.example", (3, 3)),
        ("192.0.2.7 198.51.2.7 [2001:db8::1] gov.uk", (4, 4)),
        ("shop.com shop-two.com www.shop.com", (3, 2)),
        ("shop.com shop.com:8080 shop.com. [::1] [::1]:81", (2, 2)),
        ("one.github.io two.github.io", (2, 1)),
    ],
)
def test_hosts_and_domains(linkkit, hosts, expected):
    assert counts(linkkit, hosts) == expected


def test_private_suffixes(linkkit):
    assert counts(linkkit, "one.github.io two.github.io", "--private-suffixes") == (2, 2)


def test_the_public_suffix_test_file(public_data):
    def ascii_host(name):
        return normalise_url(f"http://{name}/")[0].split("/")[2]

    lines = (public_data / "specs/public-suffix-tests.txt").read_text().splitlines()
    cases = [line.split() for line in lines if line and not line.startswith(("//", "null"))]
    assert len(cases) > 70
    for host, domain in cases:
        # Where the list has no registrable domain, the host is its own.
        assert domain_of(ascii_host(host), True) == ascii_host(host if domain == "null" else domain)


def test_which_hosts_are_public():
    public = ["a.example", "8.8.8.8", "[2606:4700::1]", "local.example.com", "web2.co", "a.test"]
    public += ["a.co.za", "x.ck", "my_blog.a.com", "xn--e1afmkfd.xn--p1ai", "пример.рф", "x" * 63 + ".com"]
    private = [
        "10.0.0.1", "127.0.0.1", "169.254.169.254", "100.64.0.1", "0.0.0.0", "224.0.0.1", "192.0.2.7",
        "127.1", "0x7f.0x1", "[::1]", "[fe80::1]", "[fc00::1]", "[::ffff:7f00:1]", "[64:ff9b::a00:1]",
        "[2002:a00:1::]", "intranet", "localhost", "a.localhost", "printer.local", "db.corp.internal", "",
        "printer.lan", "wiki.corp", "nas.home.arpa", "localhost.localdomain", "router.home", "a.invalid",
    ]  # fmt: skip
    assert are_public(pa.array(public + private)).to_pylist() == [True] * len(public) + [False] * len(private)


def test_which_hosts_could_exist():
    possible = ["intranet", "web2", "a_b.lan", "-a.tumblr.com", "10.0.0.1", "[::1]", "::1"]
    impossible = ["a..com", ".a.com", "x" * 64 + ".com", "a.com,", "a(b).com", "a.b." * 64 + "com", "a:b", ""]
    verdicts = are_possible(pa.array(possible + impossible)).to_pylist()
    assert verdicts == [True] * len(possible) + [False] * len(impossible)


def test_hosts_that_cannot_exist_are_not_selected(linkkit):
    path = Path(__file__).parent / "fixtures/impossible-hosts.tsv"
    assert linkkit("select", path, "--unfetched").lines == ["http://shop.com/"]
