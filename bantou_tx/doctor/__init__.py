"""Checks a setup before it is left alone, and sets it up as a service."""
