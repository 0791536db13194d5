"""What the daemon asks of a forge. Times are in ms, by the forge's clock."""

from typing import Literal, Protocol

from msgspec import Struct

from bantou_tx.errors import Refusal

MergeMethod = Literal["squash", "merge", "rebase"]


class Unavailable(Refusal):
    """No request can succeed now: an outage, a rate limit, or a token that is refused."""

    reason = "forge_unavailable"

    def __init__(self, why: str, wait: int = 0) -> None:
        super().__init__(why)
        self.wait = wait
        """How long the forge has asked us to stay away."""


class Refused(Refusal):
    """The forge will not do this one thing."""

    reason = "forge_refused"


class Gone(Refused):
    """There is no such issue, comment or pull request, or it has moved to another repository."""


class Behind(Refused):
    """A push, to a branch that has commits which the pushed one lacks."""


class Text(Struct, frozen=True):
    title: str
    body: str


class Item(Struct, frozen=True):
    """An issue, or a pull request as the list of issues shows it."""

    number: int
    is_pull: bool
    text: Text
    author: str
    is_open: bool
    labels: tuple[str, ...]
    url: str
    updated_at: int


class Listing(Struct, frozen=True):
    items: list[Item]
    at: int
    """When the first page was answered."""


class Event(Struct, frozen=True):
    id: int
    """A later one has a larger id."""
    kind: Literal["labelled", "reopened"]
    actor: str
    at: int
    label: str = ""


class Remark(Struct, frozen=True):
    id: str
    """Unique within its issue or pull request. `edit_comment` takes that of a `comment`."""
    kind: Literal["comment", "line", "review", "approval", "rejection"]
    """The last three are a review's own text, which may be empty, and its verdict."""
    author: str
    body: str
    url: str
    created_at: int
    updated_at: int
    path: str = ""
    line: int | None = None
    hunk: str = ""
    thread: str = ""
    """For `reply`. Empty if the forge cannot answer it in place."""


class Pull(Struct, frozen=True):
    number: int
    url: str
    state: Literal["open", "closed", "merged"]
    text: Text
    head: str
    base: str
    """The branch that it goes to, which a person may have changed."""
    merge_commit: str = ""
    """Once it is merged, the commit of the base that holds it, if the forge tells."""


class Check(Struct, frozen=True):
    name: str
    state: Literal["pending", "passed", "failed"]
    """One that was skipped has passed."""
    summary: str
    url: str
    job: str = ""
    """For `log_of`. Empty if the forge does not have its log."""


class Forge(Protocol):
    """One repository. Each call may raise Unavailable or Refused, and lists are whole."""

    async def default_branch(self) -> str: ...

    async def lacks(self) -> list[str]:
        """The rights that the token needs and does not have, in plain words. It changes nothing."""

    async def can_write(self, login: str) -> bool:
        """False also for an account that is gone, and for a bot."""

    async def labelled(self, label: str) -> Listing:
        """The open issues that have this label."""

    async def changed_since(self, time: int) -> Listing:
        """Issues and pull requests, open or not, in one request while they are few."""

    async def issue(self, number: int) -> Item: ...

    async def events(self, number: int) -> list[Event]:
        """Oldest first."""

    async def text_at(self, issue: Item, time: int) -> Text | None:
        """The issue as it read then. None if it may have been edited since, and is not known."""

    async def comments(self, number: int) -> list[Remark]:
        """Those of an issue, or in the conversation of a pull request, oldest first."""

    async def add_comment(self, number: int, body: str) -> str:
        """Returns its id."""

    async def edit_comment(self, id: str, body: str) -> None: ...

    async def close_issue(self, number: int) -> None: ...

    async def find_pull(self, branch: str, base: str) -> Pull | None:
        """The latest from this branch of the repository itself, in whatever state."""

    async def open_pull(self, branch: str, base: str, text: Text) -> Pull: ...

    async def pull(self, number: int) -> Pull: ...

    async def edit_pull(self, number: int, text: Text) -> None: ...

    async def close_pull(self, number: int) -> None: ...

    async def reviews(self, number: int) -> list[Remark]:
        """With the comments on lines, oldest first. None is a draft or has been dismissed."""

    async def reply(self, number: int, thread: str, body: str) -> None: ...

    async def checks(self, commit: str) -> list[Check]:
        """The latest run of each."""

    async def log_of(self, check: Check) -> str:
        """The end of its log as plain text, or nothing if that cannot be had."""

    async def merge(self, number: int, head: str, method: MergeMethod) -> None:
        """Refused unless its branch is still at `head`, and the forge's own rules allow it."""
