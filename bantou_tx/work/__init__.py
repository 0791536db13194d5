"""Where the work is done: the moving base, a worktree for each task, and what has not landed."""
