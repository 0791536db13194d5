"""Keeps `make test` short. `make test-all` also runs the tests that are marked here."""

import os


def long(test):
    """For a test or a class that is slow, or repeats another on a further CLI or forge."""
    if not os.environ.get("LONG"):
        test.skip = "long: `make test-all` runs it"
    return test
