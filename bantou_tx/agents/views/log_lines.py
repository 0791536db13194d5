"""The log's lines about team agents' turns and about what needs the operator."""

from twisted.logger import Logger

from bantou_tx.agents.directory import CAP_PREFIX
from bantou_tx.store import Change

KINDS = ("alert.raised", "approval.asked", "turn.started", "turn.finished")

log = Logger()


def follow(changes: list[Change]) -> None:
    for change in changes:
        detail, agent = change.detail, change.agent or ""
        if change.kind == "alert.raised":
            # The rest, such as a check's output, is in the inbox.
            log.warn("alert: {text}", text=detail["text"].partition("\n")[0], event=change.kind)
        elif change.kind == "approval.asked":
            text = "{agent} asked for {tool} (approval {id}): {status}"
            log.info(text, agent=agent, event=change.kind, **detail)
        elif agent.startswith(CAP_PREFIX):
            continue
        elif change.kind == "turn.started":
            text = "{agent}: turn {id} started, messages={messages}"
            log.info(text, agent=agent, event=change.kind, **detail)
        elif change.kind == "turn.finished":
            log.info("{agent}: turn {id} {story}", agent=agent, event=change.kind, **detail)
