"""The operator's kicks for caps on other hosts. Our server asks theirs, as any peer would."""

import secrets
from typing import Any

import msgspec

from bantou_tx.caps import results, wire
from bantou_tx.errors import Missing
from bantou_tx.mail import mailbox
from bantou_tx.peers import brokers, handles, letters, roster
from bantou_tx.peers.letters import Letter
from bantou_tx.store import Transaction

RESULTS_KEPT = 1000


def server_on(tx: Transaction, host: str) -> roster.Peer | roster.FormerPeer | None:
    """None if the host is this one."""
    try:
        server = handles.resolve(tx, f"{wire.SERVER_NAME}@{host}")
    except Missing:
        text = f'no {wire.SERVER_NAME} is known on "{host}"; `bantou hosts` lists the hosts'
        raise Missing(text) from None
    return server if server.origin else None


def kick(
    tx: Transaction, server: roster.Peer | roster.FormerPeer, cap_id: str, job: wire.Kick
) -> int:
    request = secrets.token_hex(8)
    given = {name: value for name in ("prompt", "repo", "branch") if (value := getattr(job, name))}
    command = wire.body("kick_cap", cap_id=cap_id, request_id=request, **given)
    seq = letters.hand(tx, server, results.letter(tx, msgspec.json.encode(command).decode())).seq
    tx.execute(
        "INSERT INTO remote_kicks (message, broker, cap, request) VALUES (?, ?, ?, ?)",
        *(seq, server.origin, cap_id, request),
    )
    tx.execute(
        "DELETE FROM remote_kicks WHERE result IS NOT NULL AND message <"
        " (SELECT message FROM remote_kicks ORDER BY message DESC LIMIT 1 OFFSET ?)",
        RESULTS_KEPT,
    )
    return seq


def take_result(tx: Transaction, letter: Letter) -> bool:
    """Says whether the letter is another server's answer. One that no kick awaits is a report's."""
    sender = roster.known(tx, letter.from_id)
    if not (sender and sender.origin and sender.name == wire.SERVER_NAME):
        return False
    try:
        result = msgspec.json.decode(letter.text, type=dict[str, Any])
    except (msgspec.DecodeError, RecursionError):
        return False
    if result.get("type") not in ("cap_result", "error"):
        return False
    cap_id, request = str(result.get("cap_id")), result.get("request_id")
    # The original server repeats no request id, but it answers a cap's kicks in order.
    seq = "cause" not in result and tx.value(
        "SELECT min(message) FROM remote_kicks WHERE broker = ? AND cap = ? AND result IS NULL"
        " AND request = coalesce(?, request)",
        *(sender.origin, cap_id, request and str(request)),
    )
    if seq:
        tx.execute("UPDATE remote_kicks SET result = ? WHERE message = ?", letter.text, seq)
        tx.record("kick.answered", brokers.outbox(sender.origin), message=seq)
    else:
        cap = f"{wire.address(cap_id)}@{sender.origin}"
        mailbox.post(tx, mailbox.HUMAN, cap, "cap_result", results.for_inbox(result))
    return True


def progress(tx: Transaction, number: int) -> tuple[str | None, str, dict[str, Any] | None]:
    """What the kick waits for, a sentence about that, and in the end its result."""
    row = tx.row("SELECT broker, cap, result FROM remote_kicks WHERE message = ?", number)
    message = mailbox.get(tx, number)
    if not (row and message):
        raise Missing(f"kick {number} not found")
    host, cap_id, answer = row
    if answer:
        result = msgspec.json.decode(answer)
        said = results.for_inbox(result)["text"]
        story = "completed" if result.get("ok") else f"failed on {host}: {said}"
        return None, f"{host} has answered", {"ok": False, **result, "story": story}
    if message.state == "dead":
        why = f"{host} did not take the kick within broker.keepMailMs"
        failure = results.error("kick_cap", why, "undeliverable", cap_id=cap_id)
        return None, why, {**failure, "story": f"did not start: {why}"}
    broker = brokers.get(tx, host)
    if message.state == "waiting" and not (broker and brokers.is_up(tx, broker)):
        return "host", f"{host} is down; the kick waits for it", None
    return None, f"{cap_id} has the kick on {host}", None
