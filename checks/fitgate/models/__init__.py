"""Models: loading them, matching their inputs by name, and predicting."""
