"""Side files: seeds, caps, exclusions, scores and vertices."""
