"""A typed method for each operation. `make generated` writes this file."""

# mypy: disable-error-code="no-any-return"

from __future__ import annotations

from bantou_tx.client.calls import Calls, on_the_wire

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any, Literal

    from bantou_tx.client import shapes


class Client(Calls):
    """`task.create` is `task_create`, and `iter_task_list` takes all pages of `task.list`."""

    READS = frozenset(
        [
            "agent.diff",
            "agent.files",
            "agent.list",
            "agent.why",
            "approval.get",
            "approval.list",
            "approval.rules",
            "artifact.get",
            "artifact.list",
            "auth.providers",
            "auth.status",
            "brain.artifact.get",
            "brain.artifact.list",
            "brain.context.get",
            "brain.context.list",
            "brain.status",
            "budget.get",
            "cap.status",
            "cap.wait",
            "capsule.diff",
            "capsule.files",
            "capsule.get",
            "capsule.latest",
            "capsule.list",
            "capsule.mine",
            "context.get",
            "context.list",
            "dashboard.markdown",
            "health.check",
            "hook.get",
            "hook.list",
            "host.list",
            "hypothesis.list",
            "inbox.get",
            "initiative.board",
            "initiative.get",
            "initiative.list",
            "job.list",
            "journal.read",
            "message.get",
            "message.list",
            "message.wait",
            "overview.get",
            "peer.list",
            "report.get",
            "search",
            "skill.get",
            "skill.metrics",
            "skill.snapshot",
            "task.board",
            "task.get",
            "task.graph",
            "task.list",
            "task.story",
            "terminal.read",
            "turn.events",
            "turn.get",
            "turn.list",
            "turn.next",
            "turn.timeline",
            "usage.daily",
            "usage.landed",
            "usage.summary",
        ]
    )
    KEYED = frozenset(
        [
            "agent.destroy",
            "agent.pause",
            "agent.recv",
            "agent.reset",
            "agent.resume",
            "agent.send",
            "agent.spawn",
            "agent.stop",
            "approval.answer",
            "approval.forget",
            "artifact.put",
            "artifact.verify",
            "budget.set",
            "cap.kick",
            "capsule.create",
            "capsule.review",
            "capsule.update",
            "context.set",
            "event.push",
            "host.forget",
            "hypothesis.create",
            "hypothesis.update",
            "initiative.create",
            "initiative.update",
            "message.dismiss",
            "message.reply",
            "message.retry",
            "message.retry_many",
            "skill.rollback",
            "skill.update",
            "supervisor.pause",
            "supervisor.resume",
            "task.claim",
            "task.create",
            "task.edit",
            "task.release",
            "task.update",
        ]
    )

    def agent_destroy(self, name: str, *, idempotency_key: str | None = None) -> shapes.Destroyed:
        """Remove a clone, and free its tasks."""
        return self.call("agent.destroy", on_the_wire(locals()))

    def agent_diff(
        self,
        agent: str,
        *,
        branch: str | None = None,
        path: str | None = None,
        offset: int | None = None,
    ) -> shapes.Diff:
        """The diff of `agent.files`. Past 1 MiB, or 16 MiB with `path`, it loses its middle."""
        return self.call("agent.diff", on_the_wire(locals()))

    def agent_files(self, agent: str, *, branch: str | None = None) -> shapes.ChangedFiles:
        """The files that an agent has changed in its last turn's worktree, or a cap has not
        pushed."""
        return self.call("agent.files", on_the_wire(locals()))

    def agent_list(
        self, *, caps: bool | None = None, limit: int | None = None, cursor: str | int | None = None
    ) -> shapes.Agents:
        """The team, with each agent's state and queue."""
        return self.call("agent.list", on_the_wire(locals()))

    def iter_agent_list(self, *, caps: bool | None = None) -> Iterator[shapes.Agent]:
        return self.each("agent.list", on_the_wire(locals()), "agents")

    def agent_pause(self, agent: str, *, idempotency_key: str | None = None) -> shapes.Status:
        """Interrupt an agent's turn and start no other. The turn goes on when it is resumed."""
        return self.call("agent.pause", on_the_wire(locals()))

    def agent_recv(
        self,
        *,
        agent: str | None = None,
        limit: int | None = None,
        idempotency_key: str | None = None,
    ) -> shapes.Mails:
        """Take the messages on your turn's subject that have come since it began, steers first."""
        return self.call("agent.recv", on_the_wire(locals()))

    def agent_reset(self, agent: str, *, idempotency_key: str | None = None) -> shapes.Reset:
        """Have an agent go on in new sessions. Its mail, tasks and files stay."""
        return self.call("agent.reset", on_the_wire(locals()))

    def agent_resume(self, agent: str, *, idempotency_key: str | None = None) -> shapes.Status:
        """Let an agent try now, after a failure, a lost login or a pause, even one of everyone."""
        return self.call("agent.resume", on_the_wire(locals()))

    def agent_send(
        self,
        to: str,
        *,
        payload: Any = None,
        content: Any = None,
        sender: str | None = None,
        type: str | None = None,
        priority: Literal["followUp", "normal", "steer"] | None = None,
        task: str | None = None,
        idempotency_key: str | None = None,
    ) -> shapes.Queued:
        """Send a message, which wakes its agent."""
        return self.call("agent.send", on_the_wire(locals(), sender="from"))

    def agent_spawn(
        self, template: str, *, name: str | None = None, idempotency_key: str | None = None
    ) -> shapes.Spawned:
        """Add an on-demand clone of an agent."""
        return self.call("agent.spawn", on_the_wire(locals()))

    def agent_stop(self, agent: str, *, idempotency_key: str | None = None) -> shapes.Status:
        """End an agent's turn and all its processes. A team agent's messages become dead
        letters."""
        return self.call("agent.stop", on_the_wire(locals()))

    def agent_why(self, agent: str) -> shapes.Agent:
        """What an agent is doing, or what it waits for and until when."""
        return self.call("agent.why", on_the_wire(locals()))

    def approval_answer(
        self,
        id: int,
        decision: Literal["allow", "deny"],
        *,
        message: str | None = None,
        answers: list[str] | None = None,
        always: bool | None = None,
        idempotency_key: str | None = None,
    ) -> shapes.Approval:
        """Allow or deny a request."""
        return self.call("approval.answer", on_the_wire(locals()))

    def approval_forget(self, id: int, *, idempotency_key: str | None = None) -> shapes.Status:
        """Remove a rule."""
        return self.call("approval.forget", on_the_wire(locals()))

    def approval_get(self, id: int) -> shapes.Approval:
        """One request, whatever has become of it."""
        return self.call("approval.get", on_the_wire(locals()))

    def approval_list(
        self,
        *,
        status: Literal["allowed", "deferred", "denied", "expired", "pending", "withdrawn"]
        | None = None,
        limit: int | None = None,
        cursor: str | int | None = None,
    ) -> shapes.Approvals:
        """The requests that wait for an answer, or those that have had one, oldest first."""
        return self.call("approval.list", on_the_wire(locals()))

    def iter_approval_list(
        self,
        *,
        status: Literal["allowed", "deferred", "denied", "expired", "pending", "withdrawn"]
        | None = None,
    ) -> Iterator[shapes.Approval]:
        return self.each("approval.list", on_the_wire(locals()), "approvals")

    def approval_rules(self) -> shapes.Rules:
        """The answers that were given with `always`."""
        return self.call("approval.rules", on_the_wire(locals()))

    def artifact_get(self, id: int) -> list[shapes.Artifact]:
        """Read one artifact with its content. The result is empty if there is none."""
        return self.call("artifact.get", on_the_wire(locals()))

    def artifact_list(
        self,
        *,
        agent: str | None = None,
        kind: str | None = None,
        verified: bool | None = None,
        limit: int | None = None,
        cursor: str | int | None = None,
    ) -> list[shapes.ArtifactsSummary]:
        """List artifacts without their content, the newest first."""
        return self.call("artifact.list", on_the_wire(locals()))

    def iter_artifact_list(
        self, *, agent: str | None = None, kind: str | None = None, verified: bool | None = None
    ) -> Iterator[shapes.ArtifactsSummary]:
        return self.each("artifact.list", on_the_wire(locals()), None)

    def artifact_put(
        self,
        kind: str,
        source: str,
        confidence: float,
        *,
        path: str | None = None,
        content: str | None = None,
        metadata: dict[str, Any] | None = None,
        task_id: str | None = None,
        agent: str | None = None,
        idempotency_key: str | None = None,
    ) -> list[shapes.ArtifactsSummary]:
        """Keep a finding or an output for the whole team. It starts unverified."""
        return self.call("artifact.put", on_the_wire(locals()))

    def artifact_verify(
        self,
        id: int,
        *,
        verified: bool | None = None,
        agent: str | None = None,
        idempotency_key: str | None = None,
    ) -> list[shapes.ArtifactsSummary]:
        """Mark an artifact as checked by you."""
        return self.call("artifact.verify", on_the_wire(locals()))

    def auth_providers(self) -> shapes.Providers:
        """Say which of the providers that `auth.start` takes have a key or a login."""
        return self.call("auth.providers", on_the_wire(locals()))

    def auth_start(
        self, provider: Literal["claude", "codex", "github"], *, code: str | None = None
    ) -> shapes.Login:
        """Run a CLI's own login, and return the link to open."""
        return self.call("auth.start", on_the_wire(locals()))

    def auth_status(self, provider: Literal["claude", "codex", "github"]) -> shapes.Login:
        """Say how the login begun by `auth.start` stands."""
        return self.call("auth.status", on_the_wire(locals()))

    def brain_artifact_get(self, id: int) -> list[shapes.PooledArtifact]:
        """Read one artifact by its number in the brain. The result is empty if there is none."""
        return self.call("brain.artifact.get", on_the_wire(locals()))

    def brain_artifact_list(
        self,
        *,
        agent: str | None = None,
        kind: str | None = None,
        verified: bool | None = None,
        limit: int | None = None,
        cursor: str | int | None = None,
    ) -> list[shapes.PooledSummary]:
        """List the artifacts in the brain without their content, the last to arrive first."""
        return self.call("brain.artifact.list", on_the_wire(locals()))

    def iter_brain_artifact_list(
        self, *, agent: str | None = None, kind: str | None = None, verified: bool | None = None
    ) -> Iterator[shapes.PooledSummary]:
        return self.each("brain.artifact.list", on_the_wire(locals()), None)

    def brain_context_get(self, key: str) -> shapes.PooledEntry | None:
        """Read the value that a key was last given in any workspace, or null."""
        return self.call("brain.context.get", on_the_wire(locals()))

    def brain_context_list(
        self, *, limit: int | None = None, cursor: str | int | None = None
    ) -> shapes.PooledEntries:
        """List the values in the brain: one for each key and workspace."""
        return self.call("brain.context.list", on_the_wire(locals()))

    def iter_brain_context_list(self) -> Iterator[shapes.PooledEntry]:
        return self.each("brain.context.list", on_the_wire(locals()), "entries")

    def brain_status(self) -> shapes.MirrorStatus:
        """Whether the brain has all of this workspace's artifacts and context."""
        return self.call("brain.status", on_the_wire(locals()))

    def budget_get(self) -> shapes.Budgets:
        """The budget in force, and today's spending."""
        return self.call("budget.get", on_the_wire(locals()))

    def budget_set(
        self,
        *,
        per_turn: shapes.Limit | None = None,
        per_agent_per_day: shapes.Limit | None = None,
        per_day: shapes.Limit | None = None,
        total: shapes.Limit | None = None,
        keep_default: bool | None = None,
        idempotency_key: str | None = None,
    ) -> shapes.Budgets:
        """Replace the limits that are named, until the config's own budget changes."""
        return self.call("budget.set", on_the_wire(locals()))

    def cap_kick(
        self,
        cap: str,
        prompt: str,
        *,
        repo: str | None = None,
        branch: str | None = None,
        host: str | None = None,
        attend: bool | None = None,
        idempotency_key: str | None = None,
    ) -> Any:
        """Queue a prompt for a cap. Gives the `number` to wait on, and the cap's `path`."""
        return self.call("cap.kick", on_the_wire(locals()))

    def cap_status(self) -> shapes.CapStatus:
        """Every cap, as a peer's `status` shows it, and the workers that are alive."""
        return self.call("cap.status", on_the_wire(locals()))

    def cap_stop(self, cap: str, *, workers: bool | None = None) -> shapes.Stopped:
        """Stop a cap's turn, or the one that it is waiting to begin."""
        return self.call("cap.stop", on_the_wire(locals()))

    def cap_wait(
        self,
        number: int,
        *,
        turn: int | None = None,
        cursor: int | None = None,
        wait_ms: int | None = None,
        attend: bool | None = None,
    ) -> shapes.Progress:
        """What a kick has done since the last call, and in the end what a peer would be sent."""
        return self.call("cap.wait", on_the_wire(locals()))

    def capsule_create(
        self,
        *,
        goal: str | None = None,
        owner_agent: str | None = None,
        branch: str | None = None,
        base_commit: str | None = None,
        allowed_paths: list[str] | None = None,
        acceptance: str | None = None,
        reviewer: str | None = None,
        task_id: str | None = None,
        initiative_id: str | None = None,
        subsystem: str | None = None,
        scope_type: Literal["code", "docs", "mixed", "ops", "tests"] | Literal[""] | None = None,
        blocked_by: list[str] | None = None,
        supersedes: str | None = None,
        agent: str | None = None,
        idempotency_key: str | None = None,
    ) -> shapes.Created:
        """Propose a change, and reserve its files. With `gitRoot`, what is left out is filled
        in."""
        return self.call("capsule.create", on_the_wire(locals()))

    def capsule_diff(
        self,
        id: str,
        *,
        commit: str | None = None,
        path: str | None = None,
        offset: int | None = None,
    ) -> shapes.Diff:
        """The diff of `capsule.files`. Past 1 MiB, or 16 MiB with `path`, it loses its middle."""
        return self.call("capsule.diff", on_the_wire(locals()))

    def capsule_files(self, id: str) -> shapes.ChangedFiles:
        """The files that a capsule would land, has landed, or had when it was last sent back."""
        return self.call("capsule.files", on_the_wire(locals()))

    def capsule_get(self, id: str) -> shapes.Capsule:
        """Read one capsule."""
        return self.call("capsule.get", on_the_wire(locals()))

    def capsule_latest(
        self,
        *,
        status: Literal["abandoned", "in_review", "merged", "open"] | None = None,
        limit: int | None = None,
    ) -> shapes.Latest:
        """The capsules that wait for your review, and then the others, the newest first."""
        return self.call("capsule.latest", on_the_wire(locals()))

    def capsule_list(
        self,
        *,
        status: Literal["abandoned", "in_review", "merged", "open"] | None = None,
        owner_agent: str | None = None,
        reviewer: str | None = None,
        initiative_id: str | None = None,
        limit: int | None = None,
        cursor: str | int | None = None,
    ) -> shapes.Capsules:
        """List capsules, the oldest first."""
        return self.call("capsule.list", on_the_wire(locals()))

    def iter_capsule_list(
        self,
        *,
        status: Literal["abandoned", "in_review", "merged", "open"] | None = None,
        owner_agent: str | None = None,
        reviewer: str | None = None,
        initiative_id: str | None = None,
    ) -> Iterator[shapes.Capsule]:
        return self.each("capsule.list", on_the_wire(locals()), "capsules")

    def capsule_mine(
        self,
        *,
        status: Literal["abandoned", "in_review", "merged", "open"] | None = None,
        agent: str | None = None,
        limit: int | None = None,
        cursor: str | int | None = None,
    ) -> shapes.Capsules:
        """List the capsules that you own, the oldest first."""
        return self.call("capsule.mine", on_the_wire(locals()))

    def iter_capsule_mine(
        self,
        *,
        status: Literal["abandoned", "in_review", "merged", "open"] | None = None,
        agent: str | None = None,
    ) -> Iterator[shapes.Capsule]:
        return self.each("capsule.mine", on_the_wire(locals()), "capsules")

    def capsule_review(
        self,
        id: str,
        verdict: Literal["approve", "reject"],
        *,
        comment: str | None = None,
        commit: str | None = None,
        agent: str | None = None,
        idempotency_key: str | None = None,
    ) -> shapes.Capsule:
        """Approve a capsule that you review, so that it lands, or send it back to its owner."""
        return self.call("capsule.review", on_the_wire(locals()))

    def capsule_submit(
        self,
        *,
        task: str | None = None,
        goal: str | None = None,
        reviewer: str | None = None,
        agent: str | None = None,
    ) -> shapes.Capsule:
        """Hand in what you have committed, to be reviewed, checked and merged. Then end your
        turn."""
        return self.call("capsule.submit", on_the_wire(locals()))

    def capsule_update(
        self,
        id: str,
        *,
        status: Literal["abandoned", "in_review", "merged", "open"] | Literal[""] | None = None,
        goal: str | None = None,
        owner_agent: str | None = None,
        branch: str | None = None,
        base_commit: str | None = None,
        allowed_paths: list[str] | None = None,
        acceptance: str | None = None,
        reviewer: str | None = None,
        task_id: str | None = None,
        initiative_id: str | None = None,
        subsystem: str | None = None,
        scope_type: Literal["code", "docs", "mixed", "ops", "tests"] | Literal[""] | None = None,
        blocked_by: list[str] | None = None,
        supersedes: str | None = None,
        agent: str | None = None,
        idempotency_key: str | None = None,
    ) -> shapes.Capsule:
        """Change a capsule. The status `in_review` submits it. What is not given stays as it is."""
        return self.call("capsule.update", on_the_wire(locals()))

    def config_reload(self) -> shapes.Reloaded:
        """Read the config again, and name what needs a restart. A mistake in it changes nothing."""
        return self.call("config.reload", on_the_wire(locals()))

    def context_get(self, key: str) -> shapes.Entry | None:
        """Read a shared value. The result is null if the key is unset."""
        return self.call("context.get", on_the_wire(locals()))

    def context_list(
        self, *, limit: int | None = None, cursor: str | int | None = None
    ) -> shapes.Entries:
        """List the shared values, in the order that their keys were first set."""
        return self.call("context.list", on_the_wire(locals()))

    def iter_context_list(self) -> Iterator[shapes.Entry]:
        return self.each("context.list", on_the_wire(locals()), "entries")

    def context_set(
        self,
        key: str,
        value: str | int | float,
        *,
        expected_version: int | None = None,
        expected_value: str | None = None,
        agent: str | None = None,
        idempotency_key: str | None = None,
    ) -> shapes.Stored:
        """Store a value that every agent can read."""
        return self.call("context.set", on_the_wire(locals()))

    def dashboard_link(self) -> shapes.Link:
        """A link that signs one browser in, if it is opened within five minutes."""
        return self.call("dashboard.link", on_the_wire(locals()))

    def dashboard_markdown(self, texts: list[str]) -> shapes.Trees:
        """Read Markdown as the dashboard shows it."""
        return self.call("dashboard.markdown", on_the_wire(locals()))

    def event_push(
        self,
        *,
        type: str | None = None,
        source: str | None = None,
        payload: dict[str, Any] | None = None,
        timestamp: float | None = None,
        delivery_id: str | None = None,
        idempotency_key: str | None = None,
    ) -> shapes.Status:
        """Send an event to every agent and job that subscribes to its type."""
        return self.call("event.push", on_the_wire(locals()))

    def health_check(self) -> shapes.Health:
        """`ok`, or `degraded` with the reasons while something keeps work from moving."""
        return self.call("health.check", on_the_wire(locals()))

    def hook_get(self, id: int) -> shapes.Body:
        """The whole body of one webhook delivery."""
        return self.call("hook.get", on_the_wire(locals()))

    def hook_list(
        self, burst: int, *, limit: int | None = None, cursor: str | int | None = None
    ) -> shapes.Deliveries:
        """The webhook deliveries of one burst, oldest first and abridged."""
        return self.call("hook.list", on_the_wire(locals()))

    def iter_hook_list(self, burst: int) -> Iterator[shapes.BurstsSummary]:
        return self.each("hook.list", on_the_wire(locals()), "deliveries")

    def host_forget(self, host: str, *, idempotency_key: str | None = None) -> shapes.Forgotten:
        """Let a lost host's agents go on elsewhere, without the files that only it has."""
        return self.call("host.forget", on_the_wire(locals()))

    def host_list(self) -> shapes.Hosts:
        """List this host, its fleet and the mesh, with the agents and waiting mail of each."""
        return self.call("host.list", on_the_wire(locals()))

    def hypothesis_create(
        self,
        title: str,
        *,
        rationale: str | None = None,
        expected_value: str | None = None,
        estimated_cost: str | None = None,
        parent_id: int | None = None,
        agent: str | None = None,
        idempotency_key: str | None = None,
    ) -> list[shapes.Hypothesis]:
        """Propose an idea to try."""
        return self.call("hypothesis.create", on_the_wire(locals()))

    def hypothesis_list(
        self,
        *,
        status: Literal["abandoned", "active", "proposed", "rejected", "validated"] | None = None,
        tree_root: int | None = None,
        limit: int | None = None,
        cursor: str | int | None = None,
    ) -> list[shapes.Hypothesis]:
        """List hypotheses, the newest first, or one tree of them."""
        return self.call("hypothesis.list", on_the_wire(locals()))

    def iter_hypothesis_list(
        self,
        *,
        status: Literal["abandoned", "active", "proposed", "rejected", "validated"] | None = None,
        tree_root: int | None = None,
    ) -> Iterator[shapes.Hypothesis]:
        return self.each("hypothesis.list", on_the_wire(locals()), None)

    def hypothesis_update(
        self,
        id: int,
        status: Literal["abandoned", "active", "proposed", "rejected", "validated"],
        *,
        outcome: str | None = None,
        evidence: list[int] | None = None,
        agent: str | None = None,
        idempotency_key: str | None = None,
    ) -> list[shapes.Hypothesis]:
        """Record how a hypothesis stands. The result is empty if there is none with that number."""
        return self.call("hypothesis.update", on_the_wire(locals()))

    def inbox_get(self, *, limit: int | None = None) -> shapes.Inbox:
        """What waits for the operator, in groups, each with its latest first."""
        return self.call("inbox.get", on_the_wire(locals()))

    def initiative_board(
        self,
        *,
        status: Literal["abandoned", "active", "completed", "paused"] | None = None,
        limit: int | None = None,
    ) -> shapes.InitiativeBoard:
        """Initiatives by status: the most urgent of those that go on, and the latest of the
        rest."""
        return self.call("initiative.board", on_the_wire(locals()))

    def initiative_create(
        self,
        title: str,
        goal: str,
        *,
        summary: str | None = None,
        status: Literal["abandoned", "active", "completed", "paused"] | Literal[""] | None = None,
        priority: int | None = None,
        sources: list[str] | None = None,
        agent: str | None = None,
        idempotency_key: str | None = None,
    ) -> shapes.Initiative:
        """Add a long-lived goal that tasks and capsules can belong to."""
        return self.call("initiative.create", on_the_wire(locals()))

    def initiative_get(self, id: str) -> shapes.Initiative:
        """Read one initiative."""
        return self.call("initiative.get", on_the_wire(locals()))

    def initiative_list(
        self,
        *,
        status: Literal["abandoned", "active", "completed", "paused"] | None = None,
        limit: int | None = None,
        cursor: str | int | None = None,
    ) -> shapes.Initiatives:
        """List initiatives: the largest priority first, and then the oldest."""
        return self.call("initiative.list", on_the_wire(locals()))

    def iter_initiative_list(
        self, *, status: Literal["abandoned", "active", "completed", "paused"] | None = None
    ) -> Iterator[shapes.Initiative]:
        return self.each("initiative.list", on_the_wire(locals()), "initiatives")

    def initiative_update(
        self,
        id: str,
        *,
        title: str | None = None,
        goal: str | None = None,
        summary: str | None = None,
        status: Literal["abandoned", "active", "completed", "paused"] | Literal[""] | None = None,
        priority: int | None = None,
        sources: list[str] | None = None,
        agent: str | None = None,
        idempotency_key: str | None = None,
    ) -> shapes.Initiative:
        """Change an initiative. What is not given stays as it is."""
        return self.call("initiative.update", on_the_wire(locals()))

    def issue_take(self, issue: str) -> shapes.Task:
        """Make a task of an issue as it reads now, with or without the label."""
        return self.call("issue.take", on_the_wire(locals()))

    def job_list(self) -> shapes.JobStates:
        """The config's jobs: when each fires next, what came of the last firing, and its task."""
        return self.call("job.list", on_the_wire(locals()))

    def job_run(self, name: str, *, force: bool | None = None) -> shapes.JobState:
        """Run a job now. It answers once `when` has, and `outcome` says what came of it."""
        return self.call("job.run", on_the_wire(locals()))

    def journal_read(self, *, cursor: int | None = None, tail: int | None = None) -> shapes.Changes:
        """Up to 1,000 changes that follow a cursor, oldest first."""
        return self.call("journal.read", on_the_wire(locals()))

    def message_dismiss(
        self, numbers: list[int], *, idempotency_key: str | None = None
    ) -> shapes.Status:
        """Clear messages from the inbox, or give up dead and held ones."""
        return self.call("message.dismiss", on_the_wire(locals()))

    def message_get(self, number: int) -> shapes.Mail:
        """One message, whatever has become of it."""
        return self.call("message.get", on_the_wire(locals()))

    def message_list(
        self,
        *,
        limit: int | None = None,
        agent: str | None = None,
        state: Literal["dead", "held", "leased", "waiting"] | None = None,
        cursor: str | int | None = None,
    ) -> shapes.Mails:
        """Look at a mailbox, oldest first, without taking anything. The operator's is `human`."""
        return self.call("message.list", on_the_wire(locals()))

    def iter_message_list(
        self,
        *,
        agent: str | None = None,
        state: Literal["dead", "held", "leased", "waiting"] | None = None,
    ) -> Iterator[shapes.Mail]:
        return self.each("message.list", on_the_wire(locals()), "messages")

    def message_reply(
        self,
        number: int,
        text: str,
        *,
        await_answer: bool | None = None,
        idempotency_key: str | None = None,
    ) -> shapes.Queued:
        """Answer an agent's message to the operator, and clear it from the inbox."""
        return self.call("message.reply", on_the_wire(locals()))

    def message_retry(self, number: int, *, idempotency_key: str | None = None) -> shapes.Status:
        """Deliver a message again that is dead, or was held in a loop."""
        return self.call("message.retry", on_the_wire(locals()))

    def message_retry_many(
        self, numbers: list[int], *, idempotency_key: str | None = None
    ) -> shapes.Retried:
        """Retry those of these messages that are dead or held, and whose agent is still there."""
        return self.call("message.retry_many", on_the_wire(locals()))

    def message_wait(
        self,
        number: int,
        *,
        turn: int | None = None,
        cursor: int | None = None,
        wait_ms: int | None = None,
        attend: bool | None = None,
    ) -> shapes.Progress:
        """What a team agent has done with your message since the last call."""
        return self.call("message.wait", on_the_wire(locals()))

    def overview_get(
        self, *, limit: int | None = None, match: str | None = None
    ) -> shapes.Overview:
        """Totals, holds, and the agents and caps that matter most right now."""
        return self.call("overview.get", on_the_wire(locals()))

    def peer_list(self, *, limit: int | None = None) -> Any:
        """List the messenger's live peers, and how much mail waits for each. Our own come last."""
        return self.call("peer.list", on_the_wire(locals()))

    def report_get(self, *, since: int | None = None, limit: int | None = None) -> shapes.Report:
        """What has landed, failed, been denied and been spent since a time, and what waits for
        you."""
        return self.call("report.get", on_the_wire(locals()))

    def search(
        self,
        query: str,
        *,
        kinds: list[Literal["artifact", "message", "task", "turn"]] | None = None,
        agent: str | None = None,
        limit: int | None = None,
        cursor: str | None = None,
    ) -> shapes.Hits:
        """Find text in tasks, artifacts, messages and turns, newest first."""
        return self.call("search", on_the_wire(locals()))

    def skill_get(
        self, agent: str, *, limit: int | None = None, cursor: str | int | None = None
    ) -> shapes.Guide:
        """Read an agent's role guide and its versions, the newest first."""
        return self.call("skill.get", on_the_wire(locals()))

    def iter_skill_get(self, agent: str) -> Iterator[shapes.Version]:
        return self.each("skill.get", on_the_wire(locals()), "versions")

    def skill_metrics(self) -> shapes.Metrics:
        """How each team agent's turns of the last 30 days went; rates are in percent."""
        return self.call("skill.metrics", on_the_wire(locals()))

    def skill_rollback(
        self, agent: str, *, version: int | None = None, idempotency_key: str | None = None
    ) -> shapes.Success:
        """Go back to the previous version of an agent's role guide, or to a given one."""
        return self.call("skill.rollback", on_the_wire(locals()))

    def skill_snapshot(self, id: str, *, file: str | None = None) -> shapes.Skills:
        """The files of the skills that a turn had."""
        return self.call("skill.snapshot", on_the_wire(locals()))

    def skill_update(
        self,
        agent: str,
        content: str,
        *,
        activate: bool | None = None,
        created_by: str | None = None,
        idempotency_key: str | None = None,
    ) -> shapes.Version:
        """Add a version of an agent's role guide."""
        return self.call("skill.update", on_the_wire(locals()))

    def store_backup(self, *, path: str | None = None) -> shapes.Copy:
        """Write a consistent copy of the store. It never replaces a file."""
        return self.call("store.backup", on_the_wire(locals()))

    def store_import(self, path: str) -> shapes.Imported:
        """Copy a wanman database's board and mail into the store. Repeating it adds nothing."""
        return self.call("store.import", on_the_wire(locals()))

    def supervisor_pause(self, *, idempotency_key: str | None = None) -> shapes.Supervision:
        """Interrupt every turn, the caps' too, and start no other."""
        return self.call("supervisor.pause", on_the_wire(locals()))

    def supervisor_resume(self, *, idempotency_key: str | None = None) -> shapes.Supervision:
        """End the pause of everyone or, if there is none, those of single agents."""
        return self.call("supervisor.resume", on_the_wire(locals()))

    def task_board(
        self,
        *,
        limit: int | None = None,
        assignee: str | None = None,
        initiative_id: str | None = None,
    ) -> shapes.Board:
        """The most urgent tasks of each status, in brief. Of the done and the failed, the
        latest."""
        return self.call("task.board", on_the_wire(locals()))

    def task_claim(
        self, *, id: str | None = None, agent: str | None = None, idempotency_key: str | None = None
    ) -> shapes.StartedTask | None:
        """Take and start a task that nobody else holds. The result is null if none is free."""
        return self.call("task.claim", on_the_wire(locals()))

    def task_create(
        self,
        title: str,
        *,
        parent_id: str | None = None,
        description: str | None = None,
        assignee: str | None = None,
        priority: int | None = None,
        depends_on: list[str] | None = None,
        scope: shapes.GivenScope | None = None,
        initiative_id: str | None = None,
        capsule_id: str | None = None,
        subsystem: str | None = None,
        scope_type: Literal["code", "docs", "mixed", "ops", "tests"] | Literal[""] | None = None,
        execution_profile: str | None = None,
        check: str | None = None,
        agent: str | None = None,
        sender: str | None = None,
        idempotency_key: str | None = None,
    ) -> shapes.StartedTask:
        """Add a task to the board, and tell its assignee."""
        return self.call("task.create", on_the_wire(locals(), sender="from"))

    def task_edit(
        self,
        id: str,
        changes: shapes.Editable,
        *,
        expected: shapes.Editable | None = None,
        idempotency_key: str | None = None,
    ) -> shapes.Task:
        """Set or clear fields of a task. An assignee must be in the team, or `human`."""
        return self.call("task.edit", on_the_wire(locals()))

    def task_get(self, id: str) -> shapes.Task:
        """Read one task."""
        return self.call("task.get", on_the_wire(locals()))

    def task_graph(self, *, id: str | None = None, limit: int | None = None) -> shapes.Graph:
        """Tasks that are linked by their dependencies, in brief."""
        return self.call("task.graph", on_the_wire(locals()))

    def task_list(
        self,
        *,
        status: Literal["assigned", "blocked", "done", "failed", "in_progress", "pending", "review"]
        | None = None,
        assignee: str | None = None,
        initiative_id: str | None = None,
        capsule_id: str | None = None,
        limit: int | None = None,
        cursor: str | int | None = None,
    ) -> shapes.Tasks:
        """List tasks: the largest priority first, and then the oldest."""
        return self.call("task.list", on_the_wire(locals()))

    def iter_task_list(
        self,
        *,
        status: Literal["assigned", "blocked", "done", "failed", "in_progress", "pending", "review"]
        | None = None,
        assignee: str | None = None,
        initiative_id: str | None = None,
        capsule_id: str | None = None,
    ) -> Iterator[shapes.Task]:
        return self.each("task.list", on_the_wire(locals()), "tasks")

    def task_release(
        self, id: str, *, agent: str | None = None, idempotency_key: str | None = None
    ) -> shapes.Task:
        """Take a task from its assignee, so that any agent can claim it."""
        return self.call("task.release", on_the_wire(locals()))

    def task_story(self, id: str, *, limit: int | None = None) -> shapes.Story:
        """A task with its turns, reviews, checks and landings in order, and what it has cost."""
        return self.call("task.story", on_the_wire(locals()))

    def task_update(
        self,
        id: str,
        *,
        status: Literal["assigned", "blocked", "done", "failed", "in_progress", "pending", "review"]
        | Literal[""]
        | None = None,
        result: str | None = None,
        title: str | None = None,
        expected_version: int | None = None,
        expected_status: Literal[
            "assigned", "blocked", "done", "failed", "in_progress", "pending", "review"
        ]
        | None = None,
        description: str | None = None,
        assignee: str | None = None,
        priority: int | None = None,
        depends_on: list[str] | None = None,
        scope: shapes.GivenScope | None = None,
        initiative_id: str | None = None,
        capsule_id: str | None = None,
        subsystem: str | None = None,
        scope_type: Literal["code", "docs", "mixed", "ops", "tests"] | Literal[""] | None = None,
        execution_profile: str | None = None,
        check: str | None = None,
        agent: str | None = None,
        sender: str | None = None,
        idempotency_key: str | None = None,
    ) -> shapes.StartedTask:
        """Change a task: start it, finish it, or hand it to another agent. The rest stays as it
        is."""
        return self.call("task.update", on_the_wire(locals(), sender="from"))

    def terminal_open(
        self,
        name: str,
        *,
        rows: int | None = None,
        columns: int | None = None,
        term: str | None = None,
        colorterm: str | None = None,
    ) -> shapes.OpenedTerminal:
        """Interrupt an agent, and start its CLI's own interface on its session."""
        return self.call("terminal.open", on_the_wire(locals()))

    def terminal_read(
        self, agent: str, id: str, *, position: int | None = None
    ) -> shapes.TerminalOutput:
        """Wait up to 2 seconds for output. After 10 seconds with no call, the agent is handed
        back."""
        return self.call("terminal.read", on_the_wire(locals()))

    def terminal_write(
        self,
        agent: str,
        id: str,
        *,
        keys: str | None = None,
        rows: int | None = None,
        columns: int | None = None,
        leave: bool | None = None,
    ) -> shapes.Status:
        """Type into the terminal, resize it, or leave it."""
        return self.call("terminal.write", on_the_wire(locals()))

    def turn_events(
        self,
        id: int,
        *,
        cursor: int | None = None,
        tail: bool | None = None,
        wait_ms: int | None = None,
    ) -> shapes.Events:
        """A page of a turn's transcript: text, tool calls and their results."""
        return self.call("turn.events", on_the_wire(locals()))

    def turn_get(self, id: int) -> shapes.Detail:
        """One turn, with the messages that caused it and those that it sent."""
        return self.call("turn.get", on_the_wire(locals()))

    def turn_list(
        self, *, limit: int | None = None, agent: str | None = None, cursor: str | int | None = None
    ) -> shapes.Turns:
        """Turns, newest first, each with the start of its result."""
        return self.call("turn.list", on_the_wire(locals()))

    def iter_turn_list(self, *, agent: str | None = None) -> Iterator[shapes.TurnsSummary]:
        return self.each("turn.list", on_the_wire(locals()), "turns")

    def turn_next(self, agent: str, after: int, *, wait_ms: int | None = None) -> shapes.NextTurn:
        """The id of an agent's next turn, if it has begun."""
        return self.call("turn.next", on_the_wire(locals()))

    def turn_timeline(
        self, *, minutes: int | None = None, until: int | None = None
    ) -> shapes.Timeline:
        """The turns that ran in a window, oldest first. It is narrowed so that 500 end in it."""
        return self.call("turn.timeline", on_the_wire(locals()))

    def usage_daily(self, *, days: int | None = None) -> shapes.Daily:
        """What each day has cost, as budgets count it, and the 20 agents that spent most."""
        return self.call("usage.daily", on_the_wire(locals()))

    def usage_landed(
        self, *, days: int | None = None, limit: int | None = None
    ) -> shapes.LandedUsage:
        """What the tasks that landed in the last days have cost, and the latest of them."""
        return self.call("usage.landed", on_the_wire(locals()))

    def usage_summary(
        self,
        *,
        by: Literal["agent", "day", "model", "task"] | None = None,
        days: int | None = None,
        agent: str | None = None,
    ) -> shapes.SpendingUsage:
        """Tokens and dollars by agent, task, model or day."""
        return self.call("usage.summary", on_the_wire(locals()))

    def worktree_clean(self, *, dry_run: bool | None = None) -> shapes.Cleaned:
        """Remove the worktrees and branches whose work has landed, and say why the others stay."""
        return self.call("worktree.clean", on_the_wire(locals()))
