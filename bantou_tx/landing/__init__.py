"""Makes finished mean checked and merged: the merge queue, tasks' checks and auto-commit."""
