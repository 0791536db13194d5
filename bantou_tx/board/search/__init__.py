"""Finds text in artifacts, messages and turns."""
