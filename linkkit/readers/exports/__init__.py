"""The files that other crawlers and graph tools write."""
