"""The brain: a PostgreSQL in which many workspaces pool their artifacts and context."""
