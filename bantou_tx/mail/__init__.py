"""The mailboxes of agents, peers and the operator."""
