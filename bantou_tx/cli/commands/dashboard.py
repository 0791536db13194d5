"""Opening the dashboard, here or on a phone."""

import sys
from argparse import Namespace

from bantou_tx.cli.declare import Argument, Failed, Switch, command
from bantou_tx.cli.output import note, say, show, when
from bantou_tx.client import Client
from bantou_tx.client.address import Address

LOCAL_HOSTS = ("127.0.0.1", "::1", "localhost")
ON_LOOPBACK = (
    "a phone cannot reach the dashboard, since the RPC port listens on loopback only:"
    ' add "rpc": {"bind": "0.0.0.0"} to the config and restart,'
    " or put a tunnel or proxy in front of the port and give its address as --at"
)
BLACK_ON_WHITE, PLAIN = "\x1b[30;107m", "\x1b[0m"


@command(
    Switch("--qr", help="Show a link for a phone, which signs it in once, within five minutes."),
    Argument("--at", metavar="URL", help="With `--qr`, the address at which the phone finds it."),
)
def open_dashboard(client: Client, args: Namespace) -> None:
    """Open the dashboard in a browser."""
    address = client.address()
    if args.qr or args.at:
        _show_link(client, args, address)
        return
    client.overview_get(limit=1)
    url = f"{address}/"
    show(args, {"url": url}, url)
    if address.host not in LOCAL_HOSTS:
        note("If it asks you to sign in, `bantou open --qr` gives a link that does.")
    if not args.json:
        import webbrowser

        if not webbrowser.open(url):
            note("No browser was found here. Open that address in one on this machine.")


def _show_link(client: Client, args: Namespace, address: Address) -> None:
    link = client.dashboard_link()
    if args.at or address.host not in LOCAL_HOSTS:
        bases = [str(Address(args.at) if args.at else address)]
    else:
        hosts = [f"[{ip}]" if ":" in ip else ip for ip in link["addresses"]]
        bases = [f"{link['scheme']}://{host}:{address.port}" for host in hosts]
    if not bases:
        raise Failed(ON_LOOPBACK)
    url = bases[0] + link["path"]
    if args.json:
        show(args, {"url": url, "expiresAt": link["expiresAt"]})
        return
    _print_code(url)
    say(f"{url}\nIt signs one browser in, until {when(link['expiresAt'])}.")
    if bases[1:]:
        say(f"If the phone cannot reach that address, try --at with: {', '.join(bases[1:])}")


def _print_code(url: str) -> None:
    """In its own colours on a terminal, since not every camera reads an inverted code."""
    import segno

    rows = [list(row) for row in segno.make_qr(url).matrix_iter(border=4)]
    for upper, lower in zip(rows[::2], [*rows[1::2], rows[0]], strict=True):
        line = "".join(" ▀▄█"[bool(a) + 2 * bool(b)] for a, b in zip(upper, lower, strict=True))
        print(f"{BLACK_ON_WHITE}{line}{PLAIN}" if sys.stdout.isatty() else line)
