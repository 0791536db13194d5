"""The agent CLIs as child processes. Nothing above this package knows a vendor's JSON."""
