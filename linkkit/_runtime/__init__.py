"""What every layer needs from the machine: arrays, durable files, compiled loops, threads and memory."""
