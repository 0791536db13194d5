"""Several daemons on one PostgreSQL store: their leases, and which of them has which agent."""
