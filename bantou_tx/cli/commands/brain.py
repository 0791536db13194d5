"""The state of the mirror."""

from argparse import Namespace

from bantou_tx.cli.declare import command
from bantou_tx.cli.output import show
from bantou_tx.client import Client

STATES = {
    "off": 'There is no brain: "brain" in the config sets one.',
    "current": "The brain has all artifacts and context of {origin}.",
    "catching_up": "The brain is catching up with {origin}.",
    "unavailable": "The brain is unavailable, and will be caught up later: {trouble}",
}


@command()
def brain(client: Client, args: Namespace) -> None:
    """Say whether the brain, a database that workspaces share, is up to date."""
    status = client.brain_status()
    show(args, status, STATES[status["state"]].format_map(status))
