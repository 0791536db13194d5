"""Talking to a forge. Nothing outside this package knows which kind it is."""
