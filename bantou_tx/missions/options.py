"""What a mission can be told: the commands' flags, and the keywords of `bantou_tx.run`."""

import os
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from bantou_tx.config import shape
from bantou_tx.config.kinds import Argument, Positive
from bantou_tx.config.of_runtimes import RuntimeName
from bantou_tx.errors import StartupError

Number = Annotated[
    float, Meta(gt=0, le=1e9, extra={"allowed": "a number above 0, up to a billion"})
]

EFFORTS = {"fast": "low", "balanced": "medium", "deep": "high", "max": "xhigh"}


class Options(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    config: Argument | None = None
    project_dir: Argument = "."
    output: Argument | None = None
    budget: Number | None = None
    budget_tokens: Positive | None = None
    check: Argument | None = None
    push: bool = False
    pr: bool = False
    loops: Positive | None = None
    poll: Number = 15
    infinite: bool = False
    error_limit: Positive = 10
    keep: bool = False
    no_brain: bool = False
    runtime: RuntimeName | None = None
    acp: Argument | None = None
    codex_model: Argument | None = None
    codex_effort: (
        Literal["low", "medium", "high", "xhigh", "fast", "balanced", "deep", "max"] | None
    ) = None
    worker_url: Argument | None = None
    worker_model: Argument | None = None
    worker_key: Argument | None = None

    @classmethod
    def of(cls, **given: Any) -> "Options":
        """None stands for the default."""
        values = {
            name: os.fspath(value) if isinstance(value, os.PathLike) else value
            for name, value in given.items()
            if value is not None
        }
        try:
            for field in msgspec.structs.fields(cls):
                shape.check(values.get(field.name, field.default), field.type, field.name)
            return msgspec.convert(values, cls)
        except (ValueError, msgspec.ValidationError) as error:
            raise StartupError(f"bad option: {error}") from None

    def variables(self) -> dict[str, str]:
        """The options that the config already takes from the environment."""
        effort = self.codex_effort and EFFORTS.get(self.codex_effort, self.codex_effort)
        variables = {
            "WANMAN_RUNTIME": self.runtime or (self.acp and "acp"),
            "BANTOU_ACP": self.acp,
            "WANMAN_CODEX_MODEL": self.codex_model,
            "WANMAN_CODEX_REASONING_EFFORT": effort,
            "WANMAN_NO_BRAIN": "1" if self.no_brain else None,
        }
        return {name: value for name, value in variables.items() if value}
