"""Runs a command in bubblewrap, with a view of the files and a network of its own."""
