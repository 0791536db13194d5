"""Finds text in artifacts, messages, turns and tasks."""
