"""What wastes a crawler's requests, or hides pages from it. Each function gives a site one trouble."""

import gzip
import random
import re
from dataclasses import replace
from itertools import count
from urllib.parse import SplitResult, parse_qsl, urlencode, urlsplit

from benchmarks.web.site import Page, Response, Site, redirect, target_of
from benchmarks.web.text import name, prose

_FACETS = {
    "colour": ["red", "blue", "green", "black", "white"],
    "size": ["s", "m", "l", "xl"],
    "brand": ["acme", "orion", "delta", "nova"],
    "max": ["10", "25", "50"],
    "sort": ["price", "newest", "rating"],
}


def _with_parameter(href: str, parameter: str) -> str:
    return f"{href}{'&' if '?' in href else '?'}{parameter}"


def _without(url: SplitResult, parameter: str) -> SplitResult:
    return url._replace(query=urlencode([pair for pair in parse_qsl(url.query) if pair[0] != parameter]))


def _link_from_articles(site: Site, href_of, text: str) -> None:
    def decorate(page: Page, _: SplitResult) -> None:
        target = (page.identity or "").removeprefix(site.domain)
        if target in site.articles and page.has_template:
            page.links.append((href_of(target), text))

    site.decorators.append(decorate)


def facets(site: Site) -> None:
    """Every list of products can be filtered and sorted, in any combination."""
    has_canonicals, in_path = site.rng.random() < 0.5, site.rng.random() < 0.25
    lists = [target for target in site.pages if re.fullmatch(r"/shop/\w+", target)]

    def parse(url: SplitResult) -> tuple[str, dict[str, str]]:
        parts = url.path.split("/")
        chosen = [part.partition("-")[::2] for part in parts[3:]] if in_path else parse_qsl(url.query)
        return "/".join(parts[:3]), dict(chosen)

    def href(base: str, chosen: dict[str, str]) -> str:
        if in_path:
            return base + "".join(f"/{key}-{value}" for key, value in chosen.items())
        return f"{base}?{urlencode(chosen)}"

    def route(url: SplitResult) -> Page | None:
        base, chosen = parse(url)
        if base not in lists or not chosen.keys() & _FACETS:
            return None
        rng = random.Random(repr((site.key, sorted(chosen.items()))))
        whole = site.pages[base]()
        products = [link for link in whole.links if link[0] in site.articles]
        shown = rng.sample(products, len(products) // 2 ** len(chosen.keys() - {"sort", "page"}))
        text = f"{whole.text} Showing {len(shown)} results for {' '.join(chosen.values())}."
        canonical = site.origin + base if has_canonicals else None
        return Page(whole.title, text, shown, kind="facet", canonical=canonical)

    def decorate(page: Page, url: SplitResult) -> None:
        base, chosen = parse(url)
        if base in lists:
            page.links += [
                (href(base, chosen | {key: value}), value) for key in _FACETS for value in _FACETS[key]
            ]

    site.routes.append(route)
    site.decorators.append(decorate)


def calendar(site: Site) -> None:
    """Months without end, each with a page for every day, and nothing on any of them."""
    has_canonicals = site.rng.random() < 0.4
    month_form, day_form = site.rng.choice(
        [
            ("/calendar/{}/{:02}", "/calendar/{}/{:02}/{:02}"),
            ("/events?month={}-{:02}", "/events?day={}-{:02}-{:02}"),
            ("/cal.php?y={}&m={}", "/cal.php?y={}&m={}&d={}"),
        ]
    )
    start = month_form.format(2026, 3)

    def route(url: SplitResult) -> Page | None:
        numbers = [int(number) for number in re.findall(r"\d+", target_of(url))]
        if not url.path.startswith(start[:4]) or len(numbers) not in (2, 3):
            return None
        year, month = numbers[:2]
        near = [divmod(12 * year + month - 1 + step, 12) for step in (-12, -1, 1, 12)]
        links = [(month_form.format(y, m + 1), "Go") for y, m in near]
        links += [(day_form.format(year, month, day), str(day)) for day in range(1, 29)]
        title = "Events for " + " ".join(map(str, numbers))
        canonical = site.origin + start if has_canonicals else None
        return Page(title, "There are no events in this period.", links, kind="calendar", canonical=canonical)

    site.menu.append((start, "Events"))
    site.routes.append(route)


def endless_paths(site: Site) -> None:
    """Relative links on a page that is served under any path."""

    def route(url: SplitResult) -> Page | None:
        links = [(f"{folder}/", folder) for folder in ("help", "terms", "contact")]
        text = f"You are here: {url.path.replace('/', ' ')}. " + prose(site.key, "help", words=60)
        return Page("Help", text, links, kind="endless path") if url.path.startswith("/help/") else None

    site.menu.append(("/help/", "Help"))
    site.routes.append(route)


def subdomain_farm(site: Site) -> None:
    """Every subdomain exists, says the same about another keyword, and links to a dozen more."""

    def hosts(key: str) -> list[tuple[str, str]]:
        return [(f"http://{name(site.key, key, n)}{n}.{site.domain}/", "Offers") for n in range(12)]

    def route(url: SplitResult) -> Page | None:
        keyword = url.netloc.removesuffix(site.domain).strip(".")
        if keyword in ("", "www") or url.path != "/":
            return None
        text = f"The best {keyword} deals. {prose(site.key, 'offer', words=80)} Buy {keyword} today."
        return Page(keyword, text, hosts(keyword), kind="subdomain farm", has_template=False)

    site.elsewhere.setdefault("/", []).extend(hosts(""))
    site.routes.append(route)


def session_ids(site: Site) -> None:
    """A visitor who comes without a session is given one, which every link then carries."""
    parameter = site.rng.choice(["PHPSESSID", "sid", "s", "visit", "zx", "tok"])
    if any(f"{parameter}=" in target for target in site.pages):
        parameter = "vk"
    is_kept, serial = site.rng.random() < 0.5, count()

    def decorate(page: Page, url: SplitResult) -> None:
        fresh = f"{random.Random(repr((site.key, next(serial)))).getrandbits(64):016x}"
        session = dict(parse_qsl(url.query)).get(parameter, fresh) if is_kept else fresh
        page.links = [
            (_with_parameter(href, f"{parameter}={session}") if href.startswith("/") else href, text)
            for href, text in page.links
        ]

    def route(url: SplitResult) -> Page | Response | None:
        return site.find(_without(url, parameter)) if parameter in dict(parse_qsl(url.query)) else None

    site.routes.insert(0, route)
    site.decorators.append(decorate)


def print_copies(site: Site) -> None:
    """Each article again, without the template."""
    form = site.rng.choice(["/print{}", "{}/print", "{}?print=1"])
    if any("?" in target for target in site.articles):
        form = "{}&view=print"
    originals = {form.format(target): target for target in site.articles}

    def route(url: SplitResult) -> Page | None:
        if target := originals.get(target_of(url)):
            return replace(site.pages[target](), links=[], kind="print copy", has_template=False)
        return None

    site.routes.append(route)
    _link_from_articles(site, form.format, "Print")


def login_links(site: Site) -> None:
    """Each article has its own link to the same form."""
    form = site.rng.choice(["/login?next={}", "/account/signin?return_to={}", "/comment/reply/{}"])
    numbers = {target: n for n, target in enumerate(site.articles)}

    def route(url: SplitResult) -> Page | Response | None:
        if url.path.startswith("/comment/reply/"):
            return redirect("/login", 302)
        if url.path in ("/login", "/account/signin"):
            return Page("Sign in", prose(site.key, "login", words=30), kind="login")
        return None

    def href(target: str) -> str:
        return form.format(numbers[target] if "?" not in form else urlencode({"": target})[1:])

    site.routes.append(route)
    _link_from_articles(site, href, "Sign in to comment")


def tag_pages(site: Site) -> None:
    """More tags than articles, each with a noindex list."""
    tags: dict[str, list[str]] = {}
    for target in site.articles:
        for n in site.rng.sample(range(2 * len(site.articles)), 3):
            tags.setdefault(f"/tag/{name(site.key, 'tag', n)}", []).append(target)

    def route(url: SplitResult) -> Page | None:
        if url.path not in tags:
            return None
        links = [site.link(target) for target in tags[url.path]]
        return Page(f"Tagged {url.path[5:]}", "", links, kind="tag page", noindex=True)

    def decorate(page: Page, _: SplitResult) -> None:
        target = (page.identity or "").removeprefix(site.domain)
        page.links += [(tag, tag[5:]) for tag, tagged in tags.items() if target in tagged]

    site.routes.append(route)
    site.decorators.append(decorate)


def twins(site: Site) -> None:
    """The site answers alike under both schemes, with and without www."""
    site.has_twins = True


def canonicals_point_home(site: Site) -> None:
    def decorate(page: Page, _: SplitResult) -> None:
        page.canonical = site.origin + "/"

    site.decorators.append(decorate)


def forbidden_area(site: Site) -> None:
    """robots.txt forbids some of what every article links to."""
    site.disallowed += ["/private/", "/search"]
    site.menu += [("/private/", "Members"), ("/search?q=all", "Search")]
    _link_from_articles(site, lambda target: f"/private/edit{urlsplit(target).path}", "Edit")


def assets_and_broken_links(site: Site) -> None:
    def route(url: SplitResult) -> Response | None:
        is_image = url.path.endswith(".jpg")
        return Response(200, "asset", b"\xff\xd8\xff", {"Content-Type": "image/jpeg"}) if is_image else None

    site.routes.append(route)
    _link_from_articles(site, lambda target: f"/images/{name(site.key, target)}.jpg", "Enlarge")
    for target in site.articles[::12]:
        site.elsewhere.setdefault(target, []).append(site.link(f"/{name(site.key, 'old', target)}.htm"))


def sitemap(site: Site) -> None:
    """A sitemap, perhaps gzipped and behind an index, that also names pages which nothing links to."""
    for n in range(3 + len(site.articles) // 4):
        site.add(f"/papers/{name(site.key, 'paper', n)}", list, words=250)
    has_index = site.rng.random() < 0.5
    site.sitemaps.append("/sitemap.xml")

    def xml(root: str, entry: str, targets: list[str]) -> bytes:
        locations = (site.origin + target.replace("&", "&amp;") for target in targets)
        entries = "".join(f"<{entry}><loc>{location}</loc></{entry}>" for location in locations)
        space = "http://www.sitemaps.org/schemas/sitemap/0.9"
        return f'<?xml version="1.0" encoding="UTF-8"?><{root} xmlns="{space}">{entries}</{root}>'.encode()

    def route(url: SplitResult) -> Response | None:
        if url.path == "/pages.xml.gz":
            body = gzip.compress(xml("urlset", "url", list(site.pages)), mtime=0)
            return Response(200, "sitemap", body, {"Content-Type": "application/gzip"})
        if url.path != "/sitemap.xml":
            return None
        parts = (
            ("sitemapindex", "sitemap", ["/pages.xml.gz"]) if has_index else ("urlset", "url", [*site.pages])
        )
        return Response(200, "sitemap", xml(*parts), {"Content-Type": "application/xml"})

    site.routes.append(route)


def rate_limit(site: Site) -> None:
    """Only so many pages a night are served."""
    allowed, asked = site.rng.randint(8, 20), []

    def guard(url: SplitResult) -> Response | None:
        asked.append(url)
        return Response(429, "rate limit") if len(asked) > allowed else None

    site.guards.append(guard)
    site.each_night.append(asked.clear)


def outage(site: Site) -> None:
    """The site is down for two nights."""
    first = site.rng.randint(0, 5)
    site.guards.append(lambda _: Response(503, "outage") if first <= site.night < first + 2 else None)
