"""The commands of the operator's checks, in the form that may be stored and posted."""

from bantou_tx.board.tasks import Task
from bantou_tx.config.live import LiveConfig
from bantou_tx.text.escaping import mask_credentials


def shown(config: LiveConfig, command: str) -> str:
    """The command without the secrets that `${NAME}` may have put into it."""
    return mask_credentials(config.mask(command.encode()).decode())


def for_pull_request(config: LiveConfig, task: Task | None) -> tuple[str, ...]:
    """The checks that a task's pull request must pass."""
    commands = (config.current.landing.check, task.check_command if task else None)
    return tuple(shown(config, each) for each in dict.fromkeys(commands) if each)
