"""What the agents are doing, for whoever asks. Nothing here decides anything."""
