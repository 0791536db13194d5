"""The merge queue's records. `landing/` does the work; docs/reference/rules.md has its stages.

    new ─► draft ─► submitted ─► review ─► approved ─► landing ─► landed ◄─► dropped
             ▲──────────┴──────────┴──────────┘ sent back

With a forge, `proposed` takes the place of `landing`. A capsule with no stage is only a record.
"""

from collections.abc import Container

import msgspec
from msgspec import Struct, structs

from bantou_tx.board import accounted, assignments, capsules, checks, news, pulls, returns, steps
from bantou_tx.board.assignments import InTeam
from bantou_tx.board.capsules import CAPSULES, Capsule, Stage
from bantou_tx.board.records import short
from bantou_tx.board.returns import Return
from bantou_tx.board.tasks import ACTIVE, TASKS, Task
from bantou_tx.config.schema import ForgeKind
from bantou_tx.mail.mailbox import HUMAN, SYSTEM
from bantou_tx.store import Transaction, facts

REVIEW = "review:"
RED_BASE = "base"
"""The reason for a return when the integration branch fails the check by itself."""
DROPPED = "Its change was dropped from the integration branch"
_STEP_OF_A_RETURN: dict[str, steps.Kind] = {
    "review": "rejected",
    "check": "check_failed",
    RED_BASE: "check_failed",
}


class Policy(Struct, frozen=True):
    """The landing settings. They are kept in the store, since rules cannot read the config."""

    host: str = msgspec.field(name="lander")
    branch: str
    prefix: str
    """What the names of agents' and tasks' branches start with."""
    reviewer: str | None
    root: str = ""
    base: str | None = None
    settings: str = ""
    """A digest of the check, the setup, their environment and their sandbox."""
    forge: ForgeKind | None = None


class InCheck(Struct, frozen=True):
    capsules: list[str]
    suspects: list[str]
    """What is left of a batch that has failed, if these are a part of it."""


def task_branch(prefix: str, task: str) -> str:
    # No agent's name has a dot.
    return f"{prefix}task.{task[:8]}"


def policy(tx: Transaction) -> Policy | None:
    found: Policy | None = msgspec.convert(facts.get(tx, "landing"), Policy | None)
    return found


def set_policy(tx: Transaction, new: Policy | None) -> None:
    facts.put(tx, "landing", new)


def tip(tx: Transaction) -> str | None:
    """Where the integration branch was when the landed capsules were last held against it."""
    found: str | None = facts.get(tx, "landing.tip")
    return found


def set_tip(tx: Transaction, commit: str) -> None:
    if commit != tip(tx):
        facts.put(tx, "landing.tip", commit)
        accounted.add(tx, commit)
        tx.record("branch.moved", None, commit=commit)


def basis(tx: Transaction) -> str:
    """While this is the same, so is the outcome of merging and checking a commit."""
    found = policy(tx)
    return f"{tip(tx)} {found and found.settings}"


def review_of(capsule: Capsule) -> str | None:
    """The subject of the reviewer's messages and turns, while it is in review."""
    return f"{REVIEW}{capsule.id}:{capsule.head_commit}" if capsule.stage == "review" else None


def at_stage(tx: Transaction, stage: Stage) -> list[Capsule]:
    """Those that have waited longest come first."""
    return CAPSULES.select(tx, "stage = ? ORDER BY updated_at, seq", stage)


def for_the_operator(tx: Transaction) -> list[Capsule]:
    """Those that wait for the operator's review, the longest first."""
    return [capsule for capsule in at_stage(tx, "review") if capsule.reviewer == HUMAN]


def latest_at(tx: Transaction, stage: Stage, count: int) -> list[Capsule]:
    return CAPSULES.select(tx, "stage = ? ORDER BY updated_at DESC LIMIT ?", stage, count)


def blockers(tx: Transaction, capsule: Capsule, ahead: Container[str] = ()) -> list[Capsule]:
    """Without those `ahead` of it in its batch, which land with it or before it."""
    found = (CAPSULES.find(tx, needed) for needed in capsule.blocked_by)
    return [each for each in found if each and each.status != "merged" and each.id not in ahead]


def free_to_land(tx: Transaction, ahead: Container[str] = ()) -> list[Capsule]:
    """Those that a crash left in mid-landing, and the approved that wait for no open capsule."""
    return at_stage(tx, "landing") + [
        capsule
        for capsule in at_stage(tx, "approved")
        if all(blocker.status == "abandoned" for blocker in blockers(tx, capsule, ahead))
    ]


def batch(tx: Transaction) -> InCheck | None:
    found: InCheck | None = msgspec.convert(facts.get(tx, "landing.batch"), InCheck | None)
    return found


def set_batch(tx: Transaction, new: InCheck | None) -> None:
    facts.put(tx, "landing.batch", new)


def progress_of(tx: Transaction, owner: str) -> str | None:
    """How its oldest approved capsule is getting on, or else a proposed or reviewed one."""
    where = "owner_agent = ? AND status = 'in_review'"
    where += " AND stage IN ('approved', 'proposed', 'review')"
    order = "stage, pull_request IS NOT NULL, seq"
    if not (found := CAPSULES.select(tx, f"{where} ORDER BY {order} LIMIT 1", owner)):
        return None
    [capsule], now = found, batch(tx) or InCheck([], [])
    name = f"its capsule {capsule.short_id}"
    if capsule.stage == "review":
        reviewer = "you" if capsule.reviewer == HUMAN else capsule.reviewer
        return f"{name} waits for {reviewer} to review it"
    if capsule.stage == "proposed":
        pull = pulls.require(tx, capsule.id)
        if not pull.is_pushed or not capsule.pull_request:
            return f"{name} waits to be pushed to the forge"
        return f"{capsule.pull_request} waits for {pull.waits_for or 'a person to merge it'}"
    if capsule.id in now.suspects:
        return f"{name} is in a batch that has failed and is being split ({len(now.suspects)} left)"
    if capsule.id in now.capsules:
        others = len(now.capsules) - 1
        return f"{name} is being checked" + (f" with {others} more" if others else "")
    if waited_for := blockers(tx, capsule):
        return f"{name} lands after {short(each.id for each in waited_for)}"
    return f"{name} waits in the merge queue"


def beside(tx: Transaction, capsule: Capsule) -> list[Capsule]:
    """Its owner's other capsules in the queue, whose commits its branch may hold."""
    where = "owner_agent = ? AND status = 'in_review' AND head_commit IS NOT NULL AND id <> ?"
    return CAPSULES.select(tx, where, capsule.owner_agent, capsule.id)


def as_it_stands(tx: Transaction, seen: Capsule) -> Capsule | None:
    """The capsule as it is now, or None if it has changed in a way that matters since `seen`."""
    now = CAPSULES.get(tx, seen.id)
    same = ("stage", "branch", "head_commit", "allowed_paths", "reviewer", "blocked_by")
    return now if all(getattr(now, name) == getattr(seen, name) for name in same) else None


def move(
    tx: Transaction, capsule: Capsule, stage: Stage | None, by: str, **more: object
) -> Capsule:
    return capsules.update(tx, capsule, structs.replace(capsule, stage=stage, **more), by)


def ask_for_review(tx: Transaction, capsule: Capsule, text: str, in_team: InTeam) -> None:
    capsule = move(tx, capsule, "review", SYSTEM, feedback=None)
    set_task(tx, capsule, "review", in_team)
    assignments.notify(tx, capsule.reviewer, "review_requested", text, in_team, review_of(capsule))


def approve(tx: Transaction, capsule: Capsule, head: str, by: str, in_team: InTeam) -> Capsule:
    approved = {"status": "in_review", "head_commit": head, "approved_by": by, "feedback": None}
    approved |= {"landed_commit": None, "landed_change": None}
    was_dropped, capsule = capsule.stage == "dropped", move(tx, capsule, "approved", by, **approved)
    set_task(tx, capsule, "review", in_team, is_revived=was_dropped)
    return capsule


def send_back(
    tx: Transaction, capsule: Capsule, reason: str, why: str, by: str, in_team: InTeam
) -> Capsule:
    why = _about_peoples_commits(tx, capsule, reason) + why
    work, judged = returns.work_of(capsule), (capsule.head_commit, capsule.approved_by, basis(tx))
    is_too_many = returns.add(tx, Return(work, reason, why, capsule.id, *judged))
    step = _STEP_OF_A_RETURN.get(reason, "returned")
    steps.add(tx, capsule.task_id, step, why, by=by, capsule=capsule.id, commit=capsule.head_commit)
    forgotten = {"head_commit": None, "approved_by": None}
    capsule = move(tx, capsule, "draft", by, status="open", feedback=why, **forgotten)
    tx.record("capsule.returned", capsule.owner_agent, capsule=capsule.id, reason=reason, by=by)
    name, task = capsule.short_id, task_of(tx, capsule)
    if is_too_many:
        text = returns.summary(tx, work)
        if (last := returns.last_judged(tx, work)) and last.head and last.reason == "review":
            approval = f"`bantou capsule approve {name} --commit {last.head[:12]}`"
            text += f"\nThe reviewer or the operator can still land it as it is: {approval}."
        if task:
            assignments.hand_up(tx, task, text, in_team)
        else:
            text = f"Capsule {name} of {capsule.owner_agent} gets no further. {text}"
            assignments.notify(tx, HUMAN, "capsule_blocked", text, in_team)
        pulls.carry_over(tx, capsule.id, None)
        return capsule
    worker = task.assignee if task and _has_a_worker(tx, task, in_team) else None
    # Only a turn about its task starts in a task's worktree.
    if not (worker or capsule.branch.endswith(task_branch("", work))):
        worker = capsule.owner_agent if in_team(tx, capsule.owner_agent) or not task else None
    if task and not worker:
        assignments.hand_up(tx, task, f"Nobody is there to mend capsule {name}. {why}", in_team)
        pulls.carry_over(tx, capsule.id, None)
        return capsule
    set_task(tx, capsule, "in_progress", in_team)
    again = "bantou submit" if capsule.paths_from else f"bantou capsule submit {name}"
    text = f"Capsule {name} is sent back. Mend it, commit, and run `{again}`.\n{why}"
    if reason == RED_BASE:
        text = (
            f"Capsule {name} cannot land. If it is meant to mend this failure, try again and run"
            f" `{again}`. If not, end your turn: it is tried again when the branch moves."
            f"\n{why}"
        )
    about = task.id if task and task.assignee == worker else None
    if pulls.owes_an_answer(tx, capsule.id):
        text += f"\n{pulls.ANSWER_AGAIN}"
    told = assignments.notify(tx, worker or HUMAN, "capsule_returned", text, in_team, about)
    pulls.carry_over(tx, capsule.id, told if in_team(tx, worker or "") else None)
    return capsule


def _about_peoples_commits(tx: Transaction, capsule: Capsule, reason: str) -> str:
    """They are checked with it, so both sides hear if that fails."""
    pull = pulls.if_open(tx, capsule.id)
    if not (pull and pull.pushed and reason == "check") or pull.head == pull.pushed:
        return ""
    if capsule.head_commit == pull.submitted:
        told = f"The check fails at {pull.head[:12]}. The agent that has this task is told."
        pulls.change(tx, capsule.id, unposted=told)
    return "People have pushed to its pull request, which may be the cause. Keep what they meant. "


def retry_on_a_new_base(tx: Transaction, in_team: InTeam) -> None:
    for capsule in to_retry(tx):
        last = returns.of(tx, returns.work_of(capsule))[-1]
        approve(tx, capsule, str(last.head), str(last.approved_by), in_team)


def to_retry(tx: Transaction) -> list[Capsule]:
    """Those that failed along with the branch, which has moved since."""
    drafts = ((each, returns.of(tx, returns.work_of(each))[-1:]) for each in at_stage(tx, "draft"))
    return [
        capsule
        for capsule, latest in drafts
        for last in latest
        if (last.reason, last.capsule) == (RED_BASE, capsule.id) and last.basis != basis(tx)
    ]


def land(
    tx: Transaction, capsule: Capsule, commit: str, change: str, left: str, in_team: InTeam
) -> None:
    """`left` says what else its task's worktree holds, if anything."""
    landed = {"landed_commit": commit, "landed_change": change if change != commit else None}
    capsule = move(tx, capsule, "landed", SYSTEM, status="merged", **landed)
    # Within a batch, its commit is never the tip.
    accounted.add(tx, capsule.head_commit, commit)
    tx.record("capsule.landed", capsule.owner_agent, capsule=capsule.id, commit=commit)
    task = task_of(tx, capsule)
    text = f"Capsule {capsule.short_id} has landed as {commit[:12]}: {capsule.goal}"
    if capsule.pull_request:
        text += f"\n{capsule.pull_request}"
    if task and left and not checks.unlanded(tx, task):
        text += f"\nTask {task.short_id} is not done yet. {left}"
        if _has_a_worker(tx, task, in_team):
            set_task(tx, capsule, "in_progress", in_team)
            assignments.notify(tx, str(task.assignee), "capsule_landed", text, in_team, task.id)
        else:
            assignments.hand_up(tx, task, text, in_team)
        return
    if task:
        text += f"\nThat is for task {task.short_id}."
    if task and in_team(tx, task.created_by):
        news.add(tx, task, "capsule_landed", text)
    else:
        waiting = task.created_by if task else capsule.owner_agent
        assignments.notify(tx, waiting, "capsule_landed", text, in_team, capsule.task_id)
    if task:
        _finish(tx, task, commit, in_team)
        news.review(tx, in_team)


def drop(tx: Transaction, capsule: Capsule, in_team: InTeam) -> None:
    """The branch no longer holds it. Its task fails, so that no agent brings it back."""
    move(tx, capsule, "dropped", SYSTEM, status="abandoned")
    tx.record("capsule.dropped", capsule.owner_agent, capsule=capsule.id)
    task = TASKS.find(tx, capsule.task_id) if capsule.task_id else None
    if task and (task.status == "done" or task.checking):
        failed = structs.replace(task, status="failed", result=DROPPED, checking=None)
        assignments.update(tx, task, failed, SYSTEM, SYSTEM, in_team)


def relocate(tx: Transaction, capsule: Capsule, commit: str, change: str, in_team: InTeam) -> None:
    """The user has rewritten its commit, or has put it back after dropping it."""
    if capsule.stage in ("landed", "dropped"):
        move(
            tx,
            capsule,
            "landed",
            SYSTEM,
            status="merged",
            landed_commit=commit,
            landed_change=change,
        )
    task = task_of(tx, capsule, is_revived=True)
    if capsule.stage == "dropped" and task and task.status == "failed":
        _finish(tx, task, commit, in_team)


def task_of(tx: Transaction, capsule: Capsule, is_revived: bool = False) -> Task | None:
    """Its task, if that is active, or has failed only because the revived capsule was dropped."""
    task = TASKS.find(tx, capsule.task_id) if capsule.task_id else None
    is_open = task and (task.status in ACTIVE or (is_revived and task.result == DROPPED))
    return task if is_open else None


def set_task(
    tx: Transaction, capsule: Capsule, status: str, in_team: InTeam, is_revived: bool = False
) -> None:
    if task := task_of(tx, capsule, is_revived):
        changed = checks.gated(task, structs.replace(task, status=status))
        assignments.update(tx, task, changed, SYSTEM, SYSTEM, in_team)


def _has_a_worker(tx: Transaction, task: Task, in_team: InTeam) -> bool:
    return task.assignee == HUMAN or in_team(tx, task.assignee or "")


def _finish(tx: Transaction, task: Task, commit: str, in_team: InTeam) -> None:
    if not checks.unlanded(tx, task):
        result = f"Landed as {commit[:12]}" if task.result in (None, DROPPED) else task.result
        done = checks.gated(task, structs.replace(task, status="done", result=result))
        assignments.update(tx, task, done, SYSTEM, SYSTEM, in_team)
