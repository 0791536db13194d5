"""Brokers that share their peers and pass each other mail."""
