"""Tables on Spark. Only DataFrame calls and SQL run there, so executors need no Python packages."""
