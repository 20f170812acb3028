"""From paths to bytes: finding, opening, decompressing and cutting up inputs."""
