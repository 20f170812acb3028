"""From input files to facts, in a store or in memory."""
