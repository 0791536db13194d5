"""The commands. Each has a line in `cli/table.py`, and imports what is slow only when it runs."""
