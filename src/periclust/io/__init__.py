"""Files in and out: `read` gives a table, `points` its coordinates, `write` adds results to it."""
