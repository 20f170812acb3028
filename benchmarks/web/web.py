"""The whole web: its sites, the links between them, the log of requests, and the score of a crawl."""

import random
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple
from urllib.parse import parse_qsl, urlencode, urlsplit

from benchmarks.web import layouts, troubles
from benchmarks.web.site import Response, Site
from benchmarks.web.text import name

_LAYOUTS = {
    layouts.magazine: 40,
    layouts.shop: 15,
    layouts.query_ids: 15,
    layouts.dated_archive: 15,
    layouts.newspaper: 8,
    layouts.reference: 4,
    layouts.blog_host: 2,
}
# The share of sites that have each trouble. Session ids come last, since they go on every link.
_TROUBLES = {
    troubles.calendar: 0.12,
    troubles.endless_paths: 0.03,
    troubles.subdomain_farm: 0.015,
    troubles.print_copies: 0.12,
    troubles.login_links: 0.12,
    troubles.tag_pages: 0.12,
    troubles.twins: 0.12,
    troubles.canonicals_point_home: 0.05,
    troubles.forbidden_area: 0.3,
    troubles.assets_and_broken_links: 0.3,
    troubles.sitemap: 0.25,
    troubles.rate_limit: 0.04,
    troubles.outage: 0.03,
    troubles.session_ids: 0.08,
}
_NOT_COUNTED = ("robots.txt", "sitemap")


class Request(NamedTuple):
    night: int
    url: str
    status: int
    outcome: str
    """'new page', or the kind of waste."""


@dataclass(frozen=True)
class Score:
    outcomes: Counter[str]
    """Requests by outcome, robots.txt and sitemaps aside."""
    pages: int
    """All that are worth having, news stories aside."""
    pages_held: int
    stories: int
    stories_held: int

    @property
    def requests(self) -> int:
        return self.outcomes.total()

    @property
    def new_share(self) -> float:
        return self.outcomes["new page"] / self.requests

    @property
    def held_share(self) -> float:
        return self.pages_held / self.pages


class Web:
    def __init__(self, seed: int = 1, sites: int = 330) -> None:
        rng = random.Random(seed)
        self.night = 0
        self.log: list[Request] = []
        self.held: set[str] = set()
        self.sites = {
            domain: Site(domain, seed) for domain in (f"{name(seed, n)}{n}.example" for n in range(sites))
        }
        everyone = list(self.sites.values())
        # Layouts and troubles are dealt out in exact shares, so that a small web has some of each.
        deck = [layout for layout, share in _LAYOUTS.items() for _ in range(-(-share * sites // 100))]
        rng.shuffle(deck)
        for site, layout in zip(everyone, deck, strict=False):
            layout(site, min(300, 8 + int(rng.lognormvariate(2.9, 0.9))))
            site.troubles.append(layout.__name__)
        shops = [site for site in everyone if "shop" in site.troubles]
        self._give(troubles.facets, shops[len(shops) // 3 :])
        ordinary = [site for site in everyone if site.articles]
        for trouble, share in _TROUBLES.items():
            self._give(trouble, rng.sample(ordinary, max(1, round(share * sites))))
        self.seeds = [site.origin + "/" for site in everyone[: max(2, sites // 10)]]
        self._link_sites(everyone, rng)

    @staticmethod
    def _give(trouble, sites: list[Site]) -> None:
        for site in sites:
            trouble(site)
            site.troubles.append(trouble.__name__)

    def _link_sites(self, sites: list[Site], rng: random.Random) -> None:
        def link(source: Site, page: str, site: Site, target: str) -> None:
            origin = site.origin
            if rng.random() < (0.7 if site.has_twins else 0.1):
                origin = f"{rng.choice(['http', 'https'])}://{rng.choice(['', 'www.'])}{site.domain}"
            if rng.random() < 0.15:
                target += f"{'&' if '?' in target else '?'}utm_source={source.domain}&utm_medium=link"
            source.elsewhere.setdefault(page, []).append((origin + target, site.title("/")))

        popularity = [1 / (rank + 3) for rank in range(len(sites))]
        for n, site in enumerate(sites):
            # Each site is on the home page of an earlier one, so that the seeds reach them all.
            link(sites[rng.randrange(n // 3 + 1)], "/", site, "/")
            for page in rng.sample(site.articles, len(site.articles) // 4):
                (other,) = rng.choices(sites, popularity) if rng.random() < 0.5 else [rng.choice(sites)]
                link(site, page, other, rng.choice(["/", *other.articles[:2]]))
            if site.articles and rng.random() < 0.2:
                dead = f"http://dead{rng.randrange(1 + len(sites) // 20)}.example"
                links = [(f"{dead}/{name(n, k)}", "Source") for k in range(5)]
                site.elsewhere.setdefault(rng.choice(site.articles), []).extend(links)

    def next_night(self) -> None:
        self.night += 1
        for site in self.sites.values():
            site.night = self.night
            for change in site.each_night:
                change()

    def get(self, address: str) -> Response:
        """Answer a request, and log it."""
        url = urlsplit(address)
        if "utm_" in url.query:
            url = url._replace(query=urlencode([p for p in parse_qsl(url.query) if p[0][:4] != "utm_"]))
        site = self.sites.get(".".join(url.netloc.split(".")[-2:]))
        response = site.get(url) if site else Response(0, "dead host")
        outcome = response.kind
        if url.path == "/robots.txt":
            outcome = "robots.txt"
        elif site and site.forbids(url):
            outcome = "forbidden"
        elif response.identity and response.identity not in self.held:
            self.held.add(response.identity)
            outcome = "new page"
        self.log.append(Request(self.night, address, response.status, outcome))
        return response

    def score(self) -> Score:
        """Judge the crawl so far by the server's log alone."""
        stories = {story for site in self.sites.values() for story in site.stories}
        pages = {site.domain + target for site in self.sites.values() for target in site.pages} - stories
        outcomes = Counter(request.outcome for request in self.log if request.outcome not in _NOT_COUNTED)
        return Score(outcomes, len(pages), len(pages & self.held), len(stories), len(stories & self.held))
