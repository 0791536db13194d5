"""Reads the Markdown that models write, for the page to draw."""
