"""Takes commands from the server peer's mailbox. One commit settles and obeys each."""

import msgspec

from bantou_tx.caps import jobs, remote, results, status, wire
from bantou_tx.caps.cap import Caps
from bantou_tx.errors import Refusal
from bantou_tx.mail import mailbox
from bantou_tx.peers import letters
from bantou_tx.peers.letters import Letter
from bantou_tx.store import Transaction
from bantou_tx.text import phrases
from bantou_tx.text.escaping import mask_credentials

MOST_AT_ONCE = 50


def take(tx: Transaction, caps: Caps, address: str) -> bool:
    """Says whether more commands wait."""
    messages = mailbox.peek(tx, address, MOST_AT_ONCE)
    for message in messages:
        letter = letters.letter_of(message)
        if not remote.take_result(tx, letter) and (command := _understand(tx, letter)):
            version = letter.meta.version if letter.meta else wire.VERSION
            asker = wire.Asker(version, command.request_id)
            try:
                reply = tx.attempt(_obey, tx, caps, command, asker, message.reply_to)
            except Refusal as refusal:
                about = {"cap_id": command.cap_id} if hasattr(command, "cap_id") else {}
                reply = results.error(command.type, str(refusal), refusal.reason, **about)
            if reply:
                results.send(tx, message.reply_to, asker, reply)
    mailbox.move(tx, messages, "settled")
    return mailbox.depth(tx, address) > 0


def _understand(tx: Transaction, letter: Letter) -> wire.Command | None:
    sender = {"name": letter.from_name[:120], "id": letter.from_id[:120]}
    if letter.mode != "ping" and letter.meta and letter.meta.protocol != wire.PROTOCOL:
        tx.record("command.foreign", None, **sender, protocol=letter.meta.protocol)
        return None
    try:
        command: wire.Command | None = wire.commands.decode(letter.text)
    except (msgspec.DecodeError, RecursionError):
        command = None
    if command is None or letter.mode == "ping":
        tx.record("command.ignored", None, **sender, text=_excerpt(letter.text, 120))
        return None
    tx.record("command.received", None, **sender, type=command.type, details=_details(command))
    return command


def _details(command: wire.Command) -> str:
    limits = {
        "cap_id": 255,
        "worker_id": 255,
        "repo": 500,
        "branch": 255,
        "reason": 255,
        "prompt": 80,
    }
    given = ((name, getattr(command, name, "")) for name in limits)
    return "".join(f" {name}={_excerpt(value, limits[name])}" for name, value in given if value)


def _excerpt(text: str, length: int) -> str:
    # Masked before it is cut, or the cut could take the @ that marks a credential.
    return mask_credentials(text[: length + 4096])[:length]


def _obey(
    tx: Transaction, caps: Caps, command: wire.Command, asker: wire.Asker, sender: str
) -> dict[str, object] | None:
    """Returns the reply, unless that must wait for a turn."""
    match command:
        case wire.KickCommand():
            job = wire.Kick(command.prompt, command.repo or None, command.branch or None, asker)
            jobs.kick(tx, command.cap_id, caps.layout.cap_dir(command.cap_id), job, sender)
            return None
        case wire.StopCommand():
            stopped = jobs.stop(tx, caps.get(command.cap_id))
            return wire.body("stop_result", ok=True, cap_id=command.cap_id, stopped=stopped)
        case wire.StatusCommand():
            lines, workers = status.of_caps(tx, caps), status.workers(caps.layout)
            return wire.body("status_result", ok=True, caps=lines, workers=workers)
        case wire.ResumeWorkerCommand():
            return results.error(command.type, phrases.RESUME_WORKER, "unsupported")
