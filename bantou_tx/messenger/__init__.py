"""The agent-messenger broker and its discovery."""
