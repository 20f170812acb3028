"""Write site.csv and site-sitemap.xml: a made-up plant nursery, with one of each fault that an audit finds.

python sample_graphs/make_site.py
"""

import csv
from http import HTTPStatus
from pathlib import Path

ORIGIN = "https://nursery.example"
PLANTS = {
    "fruit": ["apple", "pear", "plum", "cherry", "quince", "fig"],
    "roses": ["climbing", "rambling", "shrub", "miniature"],
    "herbs": ["basil", "mint", "sage", "thyme", "rosemary"],
}
POSTS = [
    "spring-sale", "frost-dates", "mulching", "slugs", "compost", "watering", "seed-saving", "grafting",
    "bare-root", "pollinators",
]  # fmt: skip
GUIDES = ["pruning", "planting", "feeding"]
MENU = {"/": "Home", "/shop/": "Shop", "/blog/": "Blog", "/guides/": "Guides", "/contact": "Contact"}
FOOTER = {"https://social.example/nursery": "Follow us", "/delivery": "Delivery"}
REDIRECTS = {
    "/delivery": (301, "/shipping"),
    "/catalogue": (301, "/store"),
    "/store": (302, "/shop/"),
    "/offers": (302, "/offers/today"),
    "/offers/today": (302, "/offers"),
    "/shop/fruit/medlar": (301, "/shop/fruit/medlar-tree"),
}
ERRORS = {
    "/shop/fruit/medlar-tree": 404,
    "/guides/soil": 404,
    "/basket": 500,
    "https://weather.example/frost": 410,
}


def pages() -> dict[str, dict[str, str]]:
    """Each page's own links, with their anchors."""

    def listing(folder: str, names: list[str], ending: str = "") -> dict[str, str]:
        return {f"{folder}{name}{ending}": name.replace("-", " ").capitalize() for name in names}

    site: dict[str, dict[str, str]] = {
        "/": {"/catalogue": "Our catalogue", "/offers": "Today's offers", "/blog/spring-sale": "Spring sale"},
        "/shop/": listing("/shop/", list(PLANTS), "/"),
        "/guides/": listing("/guides/", [*GUIDES, "soil"]),
        "/contact": {"https://maps.example/nursery": "Find us"},
        "/shipping": {"/returns": "Returns"},
        "/autumn-sale": {"/shop/fruit/": "Fruit trees"},
    }
    for group, plants in PLANTS.items():
        site[f"/shop/{group}/"] = listing(f"/shop/{group}/", plants)
        for url in site[f"/shop/{group}/"]:
            site[url] = {"/basket": "Add to basket", "/guides/planting": "How to plant"}
    for page in range(len(POSTS) // 2):
        older = {f"/blog/page/{page + 2}": "Older posts"} if 2 * page + 2 < len(POSTS) else {}
        url = f"/blog/page/{page + 1}" if page else "/blog/"
        site[url] = listing("/blog/", POSTS[2 * page : 2 * page + 2]) | older
    site |= {f"/blog/{post}": {} for post in POSTS} | {f"/guides/{guide}": {} for guide in GUIDES}
    site["/blog/frost-dates"] = {"https://weather.example/frost": "frost map"}
    site["/blog/compost"] = {"/guides/soil": "our soil guide"}
    site["/blog/grafting"] = {"/shop/fruit/medlar": "medlars", "/shop/fruit/quince": "quinces"}
    return {url: MENU | links | FOOTER for url, links in site.items()}


def main() -> None:
    def absolute(url: str) -> str:
        return ORIGIN + url if url.startswith("/") else url

    def row(kind: str, source: str, target: str, anchor: str) -> list[object]:
        status = HTTPStatus(REDIRECTS[target][0] if target in REDIRECTS else ERRORS.get(target, 200))
        return [kind, absolute(source), absolute(target), "", anchor, status.value, status.phrase, "true"]

    site, folder = pages(), Path(__file__).parent
    with open(folder / "site.csv", "w", newline="") as file:
        rows = csv.writer(file, lineterminator="\n")
        rows.writerow(
            ["Type", "Source", "Destination", "Alt Text", "Anchor", "Status Code", "Status", "Follow"]
        )
        rows.writerows(row("Hyperlink", url, *link) for url, links in site.items() for link in links.items())
        rows.writerows(row("HTTP Redirect", url, target, "") for url, (_, target) in REDIRECTS.items())
    listed = [*site, "/returns", "/shop/herbs/tarragon", "/delivery"]
    entries = "".join(f"<url><loc>{absolute(url)}</loc></url>\n" for url in sorted(listed))
    (folder / "site-sitemap.xml").write_text(
        '<?xml version="1.0" encoding="UTF-8"?>\n'
        f'<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">\n{entries}</urlset>\n'
    )


if __name__ == "__main__":
    main()
