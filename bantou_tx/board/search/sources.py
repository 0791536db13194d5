"""What can be searched. Each source has an index, the table `search_<table>`."""

from typing import Literal, NamedTuple

Kind = Literal["artifact", "message", "turn", "task"]


class Source(NamedTuple):
    """Except for `kind` and `is_private`, each field is a piece of SQL."""

    kind: Kind
    table: str
    key: str
    at: str
    agent: str
    sender: str
    label: str
    texts: str
    """Columns of plain text."""
    json: str
    """A column of JSON, whose keys and values are searched."""
    is_final: str
    """Whether the record's text is ready to be indexed."""
    is_private: bool
    """An agent finds only the records that are its own."""
    id: str | None = None
    """What callers know the record by, if not by its key."""
    title: str = "NULL"
    edits: str | None = None
    """A table whose column `edited` has the keys of records that have changed."""


SOURCES = (
    Source(
        kind="artifact",
        table="artifacts",
        key="id",
        at="created_at",
        agent="agent",
        sender="NULL",
        label="coalesce(path, kind)",
        texts="kind, path, content",
        json="metadata",
        is_final="TRUE",
        is_private=False,
    ),
    Source(
        kind="message",
        table="messages",
        key="seq",
        at="sent_at",
        agent="mailbox",
        sender="sender",
        label="kind",
        texts="NULL",
        json="body",
        is_final="TRUE",
        is_private=True,
    ),
    Source(
        kind="turn",
        table="turns",
        key="id",
        at="started_at",
        agent="agent",
        sender="NULL",
        label="outcome",
        texts="result, error",
        json="NULL",
        is_final="finished_at IS NOT NULL",
        is_private=True,
    ),
    Source(
        kind="task",
        table="tasks",
        key="seq",
        at="created_at",
        agent="coalesce(assignee, '')",
        sender="created_by",
        label="status",
        texts="title, description, result",
        json="NULL",
        is_final="TRUE",
        is_private=False,
        id="id",
        title="substr(title, 1, 200)",
        edits="search_task_edits",
    ),
)
