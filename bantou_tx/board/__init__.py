"""What a team shares: tasks, initiatives, capsules, artifacts, hypotheses and context."""
