"""Agents and their turns."""
