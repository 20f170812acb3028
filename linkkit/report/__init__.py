"""HTML reports of simulations and of a crawl's status. Only a simulation's needs the `plot` extra."""
