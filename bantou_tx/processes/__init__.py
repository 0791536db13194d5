"""Starts, watches and ends every child: the CLIs, git, setup and checks."""
