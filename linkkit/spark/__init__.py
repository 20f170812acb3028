"""The same scores and selections on Apache Spark.

The nodes, in node order, are cut into blocks at the borders of domains. A block holds its own nodes, their
outlinks, and a ghost for each node of another block that those links reach. It is a small graph, on which
the local engine's code runs as it is, and only one value per ghost has to cross the network.

    session, cluster, messages, results, paths, failures         Spark itself; no other module touches it
    inputs, shares, stores, batches                          files to facts
    building: partitioner, unresolved, redirects, blocks, levels        facts to a `graph`
    scores, pagerank, hits, triangles, anchors, selection    what is asked of it
"""

SPARK_SCORES = ("pagerank", "hits", "indegree", "td-indegree", "linking-domains")
