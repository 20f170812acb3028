"""The same scores and selections on Apache Spark.

The nodes are cut into blocks, which are ranges of the node order. A block holds its own nodes, their
outlinks, and a ghost for each node of another block that those links reach. (A ghost is a read-only copy
of a remote node, as in domain decomposition.) A block is thus a small graph on which the local engine's
code runs unchanged, and only one value for each ghost has to cross the network.

`runtime` is Spark itself, `load` turns files and stores into blocks, and `algorithms` works on the blocks.
"""

SPARK_SCORES = ("pagerank", "td-pagerank", "hits", "indegree", "td-indegree", "linking-domains")
