"""Which branches a worktree may have in the user's repository."""

from typing import NamedTuple


class Rights(NamedTuple):
    own: str
    """Empty for a review or a check, which may have none."""
    reserved: tuple[str, ...]
    """No new branch may have one of these names, or lie above or below one."""
    prefix: str
    """That of the team's branches."""

    def may_make(self, name: str) -> bool:
        path = f"{name}/"
        is_taken = any(path.startswith(f"{e}/") or e.startswith(path) for e in self.reserved)
        is_the_teams = name.startswith(self.prefix) or self.prefix.startswith(path)
        return bool(self.own) and not (is_taken or is_the_teams)
