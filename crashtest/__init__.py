"""Holds the daemon to its promises while everything around it fails. See docs/reference/crash-test.md."""
