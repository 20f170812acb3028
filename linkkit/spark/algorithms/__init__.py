"""What can be asked of a graph on the cluster."""
