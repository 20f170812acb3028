"""What a URL, a host and a domain are, and the order of nodes."""
