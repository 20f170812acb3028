"""The shape of a graph: neighbours, components, triangles and degrees."""
