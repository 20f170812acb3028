"""From facts to a graph: the fetch rules, redirects, duplicates and the graph options."""
