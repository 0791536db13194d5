"""Text for people: the daemon's log, bantou's Japanese phrases, and escaping."""
