"""Codex, driven through the JSON-RPC of `codex app-server`."""
