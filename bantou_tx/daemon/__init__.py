"""The whole daemon: its parts, its ports, and the program that runs it."""
