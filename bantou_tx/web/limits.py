"""How much one client may ask of a listener. docs/reference/protocols.md states these."""

MOST_BODY_BYTES = 8 * 1024 * 1024
MOST_HEADER_BYTES = 16 * 1024
MOST_HEADERS = 200
MOST_NESTING = 64
MOST_PER_BATCH = 1000
MOST_BATCH_REPLY_BYTES = 64 * 1024 * 1024
MOST_CONNECTIONS = 512
"""On each port, counted once for this machine and once for all others together."""

REQUEST_SECONDS = 60
"""For a request to arrive whole, however steadily it trickles."""
IDLE_SECONDS = 300
LINGER_SECONDS = 5
"""For a refused client to stop sending and read why."""
