"""What holds or stops a turn: budgets, limits, loops, approvals, time and disk."""
