"""How the store and the brain both use psycopg. It is an extra, so it is imported on first use."""

import re
from typing import Any

from bantou_tx.text.escaping import one_line

# PostgreSQL's text cannot hold NUL, so it is spelled with a code point that is no character.
ESCAPE = "\uffff"


def parse(conninfo: str = "", **more: Any) -> dict[str, Any] | None:
    """None for a bad URL. libpq's own complaint would quote it, password and all."""
    from psycopg import Error
    from psycopg.conninfo import conninfo_to_dict

    try:
        parts = conninfo_to_dict(conninfo, **more)
    except (Error, UnicodeError):
        return None
    # An unescaped @ or / makes part of the password pass for the host or the port.
    host, port = str(parts.get("host")), str(parts.get("port", ""))
    return parts if "@" not in host and re.fullmatch(r"[\d,]*", port) else None


def connect(parts: dict[str, Any], **options: Any) -> Any:
    """Raises psycopg.Error, also for a database that cannot hold every text."""
    import psycopg

    options["client_encoding"] = "UTF8"
    connection = psycopg.connect(**parts | options)
    if (encoding := connection.info.parameter_status("server_encoding")) not in (None, "UTF8"):
        connection.close()
        raise psycopg.OperationalError(f"its database has the encoding {encoding}, and needs UTF8")
    return connection


def explain(error: Exception) -> str:
    return one_line(str(error).partition("\n")[0].strip())


def escaped(text: str) -> str:
    return text.replace(ESCAPE, ESCAPE + "1").replace("\0", ESCAPE + "0")


def unescaped(text: str) -> str:
    return text.replace(ESCAPE + "0", "\0").replace(ESCAPE + "1", ESCAPE)
