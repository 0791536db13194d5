"""Making the daemon read its config again."""

from argparse import Namespace

from bantou_tx.cli.declare import command
from bantou_tx.cli.output import note, show
from bantou_tx.client import Client


@command()
def reload(client: Client, args: Namespace) -> None:
    """Make the daemon read its config again, as SIGHUP does.

    It names the changes that need a restart. If the file has a mistake, nothing changes.
    """
    done = client.config_reload()
    for warning in done["warnings"]:
        note(warning)
    lines = [f"Reloaded: {', '.join(done['changed'])}." if done["changed"] else "Reloaded."]
    if later := done["needRestart"]:
        lines.append(f"These changes need a restart: {', '.join(later)}.")
    show(args, done, "\n".join(lines))
