"""The config file: where it is, what it may hold, and how it is read."""
