"""PageRank and HITS over links that several parties hold and may not pool, by MPyC's secret sharing.

    keys, roster         who takes part, and which nodes each owns
    handshake, channels  mutual TLS, the check that all agree, and noticing that a party is gone
    session              MPyC's runtime, on those channels in place of its own
    fixed, matrix        arithmetic on shares
    pagerank, hits       the two computations

Only the limits and defaults are here, so that the command line can show them without loading numpy.
"""

MAX_NODES = 5_000
"""Time, traffic and memory all grow as the square of the nodes."""
MIN_PARTIES = 3
"""Shamir's sharing keeps a secret only from a minority of the parties, and one of two is not a minority."""
MAX_PARTIES = 15
MAX_DAMPING = 0.999
HITS_ROUNDS = 100
HITS_TOLERANCE = 1e-7
TIMEOUT_SECONDS = 60.0
