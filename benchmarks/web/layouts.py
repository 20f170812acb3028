"""The honest ways in which sites lay out their pages. Several of them look like traps."""

from collections.abc import Callable
from functools import partial
from urllib.parse import SplitResult

from benchmarks.web.site import Link, Page, Site
from benchmarks.web.text import name, prose


def _slug(site: Site, number: int) -> str:
    return name(site.key, "slug", number, words=2).replace(" ", "-")


def _add_articles(site: Site, targets: list[str], words: tuple[int, int] = (80, 500)) -> None:
    for target in targets:
        related = [site.link(other) for other in site.rng.sample(targets, site.rng.randint(0, 2))]
        period = site.rng.choices([0, 30, 7, 2], [70, 15, 10, 5])[0]
        site.add(target, related.copy, site.rng.randint(*words), period)
    site.articles += targets


def _add_list(site: Site, first: str, later: str, targets: list[str], length: int = 20) -> None:
    """A list in several pages, each of which links to the next two. `later` has {} for the number."""
    pages = [first, *(later.format(n + 1) for n in range(1, -(-len(targets) // length)))]
    for n, page in enumerate(pages):
        links = [site.link(target) for target in targets[n * length : (n + 1) * length]]
        links += [(other, "Older") for other in pages[n + 1 : n + 3]]
        site.add(page, links.copy, words=40 if n == 0 else 0)


def _add_home(site: Site, links: list[Link]) -> None:
    site.add("/about", list, words=150)
    site.menu.append(("/about", "About us"))
    site.add("/", links.copy, words=120)


def _add_sections(site: Site, folder: str, later: str, targets: list[str]) -> None:
    count = 1 + len(targets) // 30
    for n in range(count):
        first = f"/{folder}/{name(site.key, folder, n)}"
        _add_list(site, first, first + later, targets[n::count])
        site.menu.append(site.link(first))
    _add_home(site, [site.link(target) for target in targets[:5]])


def magazine(site: Site, size: int) -> None:
    form = site.rng.choice(["/{slug}", "/articles/{slug}.html", "/post/{n}", "/a/{n}-{slug}"])
    targets = [form.format(n=100 + n, slug=_slug(site, n)) for n in range(size)]
    _add_articles(site, targets)
    _add_sections(site, "section", site.rng.choice(["?page={}", "/page/{}"]), targets)


def shop(site: Site, size: int) -> None:
    form = site.rng.choice(["/product/{n}", "/p/{slug}"])
    targets = [form.format(n=5000 + 7 * n, slug=_slug(site, n)) for n in range(size)]
    _add_articles(site, targets, words=(40, 160))
    _add_sections(site, "shop", "?page={}", targets)


def query_ids(site: Site, size: int) -> None:
    """Every page is one script with another parameter."""
    form = site.rng.choice(
        ["/item.php?id={n}", "/?p={n}", "/view?sid={n}", "/?option=content&id={n}", "/?title={slug}"]
    )
    targets = [form.format(n=n + 1, slug=_slug(site, n)) for n in range(size)]
    _add_articles(site, targets)
    _add_list(site, "/list.php", "/list.php?start={}0", targets, length=25)
    _add_home(site, [("/list.php", "All entries")])


def dated_archive(site: Site, size: int) -> None:
    """Like a calendar, but it ends, and each month has posts."""
    months = [f"/{2025 - n // 12}/{12 - n % 12:02}/" for n in range(max(2, size // 5))]
    form = site.rng.choice(["{month}{slug}", "{month}{day:02}/"])
    posts = {
        month: [form.format(month=month, day=3 + 6 * n, slug=_slug(site, 4 * m + n)) for n in range(4)]
        for m, month in enumerate(months)
    }
    _add_articles(site, [post for month in months for post in posts[month]])
    for m, month in enumerate(months):
        links = [*map(site.link, posts[month]), *((other, "Earlier") for other in months[m + 1 : m + 7])]
        site.add(month, links.copy, words=0)
    _add_home(site, [(month, month.strip("/")) for month in months[:12]])


def reference(site: Site, size: int) -> None:
    """A manual whose many pages have a line of text each, and are reached through pages as thin."""
    classes = [f"/api/{name(site.key, 'class', n)}" for n in range(1 + size // 10)]
    for cls in classes:
        methods = [f"{cls}.{name(site.key, cls, n)}.html" for n in range(9)]
        for method in methods:
            site.add(method, partial(list, [site.link(f"{cls}.html")]), words=8)
        site.add(f"{cls}.html", [(method, "method") for method in methods].copy, words=6)
    _add_home(site, [site.link(f"{cls}.html") for cls in classes])


def blog_host(site: Site, size: int) -> None:
    """Like a farm of subdomains, but each has an author."""
    hosts = [f"{name(site.key, 'author', n)}.{site.domain}" for n in range(4 + size // 3)]
    for host in hosts:
        posts = [f"//{host}/post/{n}" for n in (1, 2)]
        site.add(f"//{host}/", [*map(site.link, posts)].copy, words=90)
        for post in posts:
            site.add(post, list, words=200)
    site.has_canonicals = False

    def route(url: SplitResult) -> Page | None:
        make = site.pages.get(f"//{url.netloc}{url.path}")
        return make() if make else None

    site.routes.append(route)
    site.menu[0] = (site.origin + "/", "Home")
    _add_home(site, [site.link(f"//{host}/") for host in hosts])
    site.menu[-1] = (site.origin + "/about", "About us")


def newspaper(site: Site, size: int) -> None:
    """Each section gains stories every night, and shows only those of the last three."""
    form = site.rng.choice(["/news/{n}", "/{section}/{slug}"])
    sections: dict[str, list[str]] = {section: [] for section in ("world", "sport", "business")}
    rate = 1 + size // 40

    def publish() -> None:
        for section, stories in sections.items():
            for _ in range(rate):
                n = len(site.stories)
                stories.append(form.format(n=70_000 + n, section=section, slug=_slug(site, n)))
                site.add(stories[-1], list, words=site.rng.randint(150, 400))
                site.stories.add(site.domain + stories[-1])

    def newest(stories: list[str], count: int) -> list[Link]:
        return [site.link(story) for story in stories[: -count - 1 : -1]]

    def front(target: str, links: Callable[[], list[Link]]) -> Page:
        teasers = " ".join(prose(site.key, href, "teaser", words=12) for href, _ in links())
        shown = links() + site.elsewhere.get(target, [])
        return Page(site.title(target), teasers, shown, site.domain + target, "duplicate")

    _add_home(site, [])
    for section, stories in sections.items():
        site.pages[f"/{section}/"] = partial(front, f"/{section}/", partial(newest, stories, 3 * rate))
        site.menu.append((f"/{section}/", section.title()))
    site.pages["/"] = partial(front, "/", lambda: [newest(stories, 1)[0] for stories in sections.values()])
    site.each_night.append(publish)
    publish()
