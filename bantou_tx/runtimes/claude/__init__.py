"""Claude Code, driven through stream-json on its standard input and output."""
