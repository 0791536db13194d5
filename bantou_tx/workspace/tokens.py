"""The token that the daemon makes for itself and keeps in its workspace."""

import secrets
from pathlib import Path

from bantou_tx.errors import StartupError
from bantou_tx.workspace.files import write_atomically


def load_or_create(path: Path) -> str:
    """Only the user can read the file, and nobody ever sees half of it."""
    try:
        if path.exists() and (token := path.read_text("utf-8").strip()):
            path.chmod(0o600)
            return token
        token = secrets.token_urlsafe(32)
        write_atomically(path, f"{token}\n".encode())
    except (OSError, UnicodeError) as error:
        raise StartupError(f"cannot keep a token in {path}: {error}") from error
    return token
