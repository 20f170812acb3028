"""From facts to a graph: the fetch rules, redirects and the graph options."""
