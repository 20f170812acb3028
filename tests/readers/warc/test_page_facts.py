"""What a fetch says beside its links: the canonical, noindex, the text, robots.txt and sitemaps."""

import gzip

import pytest

from linkkit.graph import Event
from linkkit.urls.sketches import describe
from tests.readers.reading import response, wat_record

SITE = "http://a.example/"


@pytest.mark.parametrize(
    ("html", "header", "canonical"),
    [
        ('<base href="/dir/"><link rel="CANONICAL home" href="p#top">', "X: 1", "dir/p"),
        ("", 'Link: </s.css>; rel=preload, </a,b>; title="x"; rel="canonical"', "a,b"),
        ("", "Link: </s.css>; rel=preload\r\nlink: </p>;rel=canonical", "p"),
        ('<link rel=canonical href="/p">', f"Link: <{SITE}p>; rel=canonical", "p"),
        ('<link rel=canonical href="/p"><link rel=canonical href="/q">', "X: 1", None),
        ('<link rel=canonical href=""><link rel=alternate href="/p">', "Link: </p>; rel=next", None),
        ("", 'Link: </p>; title="Hats, caps"; rel="short-link canonical", </q>; rel=next', "p"),
        ("", 'Link: </p>; rel="next"; title="see; rel=canonical, </q>; rel=canonical"', None),
        ("", 'Link: </p>; rel="canonical-draft", </q>; rel=canonical; anchor="/another"', None),
        ('<link rel=canonical href="javascript:x">', "X: 1", None),
    ],
)
def test_canonical(read, html, header, canonical):
    assert read(response(SITE + "x", html, header)).column("canonical")[0] == (canonical and SITE + canonical)


def test_a_document_has_a_canonical_by_its_header(read):
    found = read(response(SITE + "p.pdf", "%PDF-", "Link: </p>; rel=canonical", media="application/pdf"))
    assert found.columns("canonical", "digest", "is_page") == [(SITE + "p", None, False)]


@pytest.mark.parametrize(
    ("html", "header", "noindex"),
    [
        ('<meta name=robots content="NOINDEX, follow">', "X: 1", True),
        ("<meta name=robots content=none>", "X: 1", True),
        ("", "X-Robots-Tag: noindex", True),
        *(
            ("", f"X-Robots-Tag: {name}: nofollow, noindex", False)
            for name in ("other.bot", "OtherBot/2.1", "Other Bot", "360bot", "Bot (+http://b.example)")
        ),
        ("", "X-Robots-Tag: max-image-preview: none", False),
        ("", "X-Robots-Tag: noindex max-snippet:-1", True),
        ("", "X-Robots-Tag: unavailable_after: Friday, 25-Jun-30 15:00:00 PST, noindex", True),
        ("<meta name=otherbot content=noindex>", "X-Robots-Tag: otherbot: noindex", False),
        ('<meta name=robots content="nofollow, noimageindex">', "X: 1", False),
    ],
)
def test_noindex(read, html, header, noindex):
    assert read(response(SITE, html, header)).column("noindex") == [noindex]


def test_the_text_is_what_a_reader_sees(read):
    html = """<title>The title</title><style>p {}</style><script>var id = 7</script><!-- 12:00 -->
        <template>unused</template><p class=x>One&nbsp;two<div>caf&eacute;</div><a href=/x?s=1>four</a>"""
    (row,) = read(response(SITE, html)).rows
    facts = describe(["The title One two café four".encode()])
    assert (row["digest"], row["sketch"], row["shingles"]) == (facts.digest[0], facts.sketch.tobytes(), 4)


def test_a_wat_has_metadata_but_no_text(read):
    head = {"Link": [{"rel": "canonical", "url": "/p"}], "Metas": [{"name": "robots", "content": "noindex"}]}
    found = read(wat_record(SITE, head=head))
    assert found.columns("canonical", "noindex", "digest") == [(SITE + "p", True, None)]


def test_revisits(read):
    def of_another(data):
        return data.replace(b"WARC-Date", b"WARC-Refers-To-Target-URI: http://a.example/other\r\nWARC-Date")

    found = read(
        of_another(response(SITE + "other", kind="revisit"))
        + of_another(response(SITE + "copy", kind="revisit"))
        + response(SITE + "gone", kind="revisit", status=404)
        + response(SITE + "down", kind="revisit", status=503)
    )
    assert found.columns("event", "status") == [
        (Event.UNCHANGED, 200),
        (Event.ATTEMPT, 200),
        (None, 404),
        (None, 503),
    ]


@pytest.mark.parametrize("media", ["text/plain", "text/html", None])
def test_robots_txt(read, media):
    body = (
        "User-agent: *\nDisallow: /x\nSitemap: /s.xml\nSitemap: https://www.a.example/t.xml\n"
        "Sitemap: http://b.example/s.xml"
    )
    found = read(response(SITE + "robots.txt", body, media=media))
    assert found.columns("source", "event", "is_page", "robots") == [
        (SITE + "robots.txt", None, False, "User-agent: *\nDisallow: /x\n"),
        (SITE + "s.xml", Event.SITEMAP, False, None),
        ("https://www.a.example/t.xml", Event.SITEMAP, False, None),
        ("http://b.example/s.xml", Event.SITEMAP, False, None),
    ]


def test_a_robots_txt_that_was_cut_short_is_no_answer(read):
    found = read(response(SITE + "robots.txt", "User-agent: *\n", "Content-Length: 99"))
    assert found.columns("status", "robots") == [(0, None)]


def test_other_answers_for_robots_txt(read):
    url = SITE + "robots.txt"
    found = read(
        response(url, "")
        + response(url, "Not found", status=404)
        + response(url, "", "Location: /static/robots-2.txt", status=301)
        + response(SITE + "static/robots-2.txt", "User-agent: *", media="text/plain")
        + response(SITE + "docs/robots.txt", "About robots", media="text/plain")
    )
    assert found.column("robots") == ["", None, None, "User-agent: *\n", None]
    assert not any(found.column("is_page"))


@pytest.mark.parametrize(
    ("name", "pack", "media"),
    [
        ("map", bytes, "text/xml"),
        ("map.xml.gz", gzip.compress, "application/x-gzip"),
        ("sitemap", bytes, "text/html"),
    ],
)
def test_a_sitemap_under_any_name_and_type(read, name, pack, media):
    entries = [
        ("https://shop.a.example/1", "2024-04"),
        (SITE + "2", "2025-01-01"),
    ]
    xml = "".join(f"<url><loc>{url}</loc><lastmod>{time}</lastmod></url>" for url, time in entries)
    found = read(response(SITE + name, pack(f"<urlset>{xml}</urlset>".encode()), media=media))
    assert found.columns("source", "event", "is_page") == [
        (SITE + name, None, False),
        (SITE + name, Event.SITEMAP, False),
        (entries[0][0], Event.IN_SITEMAP, True),
        (entries[1][0], Event.IN_SITEMAP, True),
    ]
    assert [time and str(time.date()) for time in found.column("modified_at")[2:]] == ["2024-04-01", None]


def test_an_index_a_list_and_a_broken_sitemap(read):
    found = read(
        response(
            SITE + "i",
            f"<sitemapindex><sitemap><loc>{SITE}s</loc></sitemap></sitemapindex>",
            media="text/xml",
        )
        + response(SITE + "sitemap.txt", f"{SITE}1\r\n", media="text/plain")
        + response(SITE + "notes.txt", f"{SITE}no\r\n", media="text/plain")
        + response(SITE + "s", f"<urlset><url><loc>{SITE}2</loc></url><url><loc", media="text/xml")
    )
    named = [(row["source"], row["event"], row["announcer"]) for row in found.rows if row["announcer"]]
    assert named == [
        (SITE + "s", Event.SITEMAP, SITE + "i"),
        (SITE + "1", Event.IN_SITEMAP, SITE + "sitemap.txt"),
        (SITE + "no", Event.IN_SITEMAP, SITE + "notes.txt"),
        (SITE + "2", Event.IN_SITEMAP, SITE + "s"),
    ]
    assert "the sitemap is not well-formed XML" in found.bad[4]


@pytest.mark.parametrize(
    "feed",
    [
        f"<rss><channel><link>{SITE}</link><image><link>{SITE}</link></image><item><link>{SITE}1</link>"
        "<pubDate>Mon, 01 Apr 2024 10:00:00 GMT</pubDate></item></channel></rss>",
        f'<feed><link href="{SITE}"/><entry><link rel="edit" href="{SITE}e"/><link href="{SITE}1"/>'
        "<updated>2024-04-01T10:00:00Z</updated></entry></feed>",
    ],
)
def test_a_feed_is_a_sitemap_if_it_is_named_so(read, feed):
    found = read(
        b"".join(response(SITE + name, feed, media="text/xml") for name in ("sitemap.rss", "comments"))
    )
    assert [row["source"] for row in found.rows if row["event"] == Event.SITEMAP] == [SITE + "sitemap.rss"]
    listed = [(row["source"], row["modified_at"].day) for row in found.rows if row["event"] == Event.IN_FEED]
    assert listed == [(SITE + "1", 1)] * 2
