"""The messenger's peers, here and on other brokers: who they are, and their mail."""
