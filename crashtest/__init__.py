"""Holds the daemon to its promises while all around it fails: docs/reference/crash-test.md."""
