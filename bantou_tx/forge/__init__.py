"""From an issue to a merged pull request."""
