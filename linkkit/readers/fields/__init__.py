"""What the columns of a table mean, and the checking and typing of their cells."""
