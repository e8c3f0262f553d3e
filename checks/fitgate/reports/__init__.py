"""Reports, drawn from the records alone."""
