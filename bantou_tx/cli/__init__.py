"""The bantou command."""
