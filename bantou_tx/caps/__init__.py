"""The bantou protocol: caps, their workers' reports and their files."""
