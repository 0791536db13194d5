"""Work on the reactor: in the background, when woken, after a time, or within a limit."""
