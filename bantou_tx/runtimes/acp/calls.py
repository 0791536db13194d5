"""An agent's tool calls, which it tells in several updates."""

import shlex
from pathlib import Path
from typing import Any

from bantou_tx.runtimes.events import ToolCall, ToolResult
from bantou_tx.runtimes.wire import Json

_TOOLS = {
    "execute": "Bash",
    "read": "Read",
    "edit": "Edit",
    "delete": "Delete",
    "move": "Move",
    "search": "Search",
    "fetch": "WebFetch",
}
_DIRECTORIES = ("cwd", "workdir", "dir_path", "directory", "working_dir")
"""What agents call the place where a command runs."""
LONGEST_TITLE = 100


class Call:
    """All that is known of one so far."""

    def __init__(self, id: str, cwd: Path) -> None:
        self.id = id
        self._cwd = cwd
        self.is_told = False
        self.state = Json({})

    def update(self, fields: Json) -> None:
        kind = self.kind
        self.state.raw |= {name: each for name, each in fields.fields.items() if each is not None}
        if self.kind == "other" and kind:
            # A request for permission may be less exact than the call that it is about.
            self.state.raw["kind"] = kind

    @property
    def kind(self) -> str:
        return self.state["kind"].text

    @property
    def command(self) -> str:
        """Empty unless the agent gives the very text that would run."""
        return self.state["rawInput"]["command"].text if self.kind == "execute" else ""

    @property
    def directories(self) -> list[Path]:
        """Where it says that its command would run."""
        return [Path(each.text) for name in _DIRECTORIES if (each := self.state["rawInput"][name])]

    @property
    def has_begun(self) -> bool:
        """Until then its input may be incomplete."""
        return self.state["status"].text == "in_progress" or self.is_over

    @property
    def is_over(self) -> bool:
        return self.state["status"].text in ("completed", "failed")

    @property
    def paths(self) -> list[Path]:
        named = (each["path"].text for each in (*self.state["locations"].items, *self._diffs))
        return list(map(Path, dict.fromkeys(filter(None, named))))

    @property
    def _diffs(self) -> list[Json]:
        return [each for each in self.state["content"].items if each["type"].text == "diff"]

    def event(self) -> ToolCall:
        title = self.state["title"].text
        if self.kind == "execute":
            return ToolCall(self.id, "Bash", self._command_input(title))
        tool = _TOOLS.get(self.kind) or title[:LONGEST_TITLE] or "Tool"
        given = self.state["rawInput"].fields
        diffs, paths = self._diffs, self.paths
        if len(diffs) == len(paths) == 1:
            path, old, new = (diffs[0][name].text for name in ("path", "oldText", "newText"))
            return ToolCall(
                self.id, tool, {"file_path": path, "old_string": old, "new_string": new}
            )
        more: dict[str, Any] = {"diffs": [each.raw for each in diffs]} if diffs else {}
        if paths and all(paths[0].is_relative_to(each) for each in paths):
            given = {name: each for name, each in given.items() if each != str(paths[0])}
            more["file_path"] = str(paths[0])
        elif paths:
            more["paths"] = list(map(str, paths))
        elif not given and title != tool:
            more["title"] = title
        return ToolCall(self.id, tool, given | more)

    def _command_input(self, title: str) -> dict[str, Any]:
        given = self.state["rawInput"]
        # Some give a command as a list of words.
        words = shlex.join(each.text for each in given["command"].items)
        usual = [("cwd", str(each)) for each in (self._cwd, self._cwd.resolve())]
        rest = dict(each for each in given.fields.items() if each not in usual)
        return rest | {"command": self.command or words or title}

    def result(self) -> ToolResult:
        texts = (each["content"]["text"].text for each in self.state["content"].items)
        text = "\n".join(filter(None, texts)) or self.state["rawOutput"].text
        return ToolResult(self.id, text, self.state["status"].text != "completed")
