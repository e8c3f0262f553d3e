"""Statistics: numpy arrays in, numbers out."""
