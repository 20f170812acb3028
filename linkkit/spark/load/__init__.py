"""From files and stores to a graph that is partitioned over the cluster."""
