"""A site audit: the table of pages, what is wrong with their links, and the report.

Nothing heavy is imported here, so that the command line can show its options without loading numpy.
"""

LISTS = (
    "broken", "unanswered", "redirects", "redirected_links", "orphans", "dead_ends", "deep", "noindex",
    "sitemap_faults", "pages",
)  # fmt: skip
