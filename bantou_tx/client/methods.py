"""A typed method for each operation. `make generated` writes this file."""

from __future__ import annotations

from bantou_tx.client.calls import Calls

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
            "agent.list",
            "agent.why",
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
            "capsule.get",
            "capsule.list",
            "capsule.mine",
            "context.get",
            "context.list",
            "health.check",
            "hook.get",
            "hook.list",
            "host.list",
            "hypothesis.list",
            "initiative.get",
            "initiative.list",
            "journal.read",
            "message.get",
            "message.list",
            "overview.get",
            "peer.list",
            "search",
            "skill.get",
            "skill.metrics",
            "skill.snapshot",
            "task.board",
            "task.get",
            "task.graph",
            "task.list",
            "turn.events",
            "turn.get",
            "turn.list",
            "turn.next",
            "turn.timeline",
            "usage.daily",
            "usage.summary",
        ]
    )
    KEYED = frozenset(
        [
            "agent.destroy",
            "agent.pause",
            "agent.recv",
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
            "skill.rollback",
            "skill.update",
            "supervisor.pause",
            "supervisor.resume",
            "task.claim",
            "task.create",
            "task.release",
            "task.update",
        ]
    )

    def agent_destroy(self, name: str, *, idempotency_key: str | None = None) -> shapes.Destroyed:
        """Remove a clone, and free its tasks."""
        _answer: shapes.Destroyed = self.call(
            "agent.destroy", {"name": name, "idempotencyKey": idempotency_key}
        )
        return _answer

    def agent_diff(self, agent: str) -> shapes.Diff:
        """All that an agent has changed in its worktree, or a cap in its repository, up to 1
        MiB."""
        _answer: shapes.Diff = self.call("agent.diff", {"agent": agent})
        return _answer

    def agent_list(
        self, *, caps: bool | None = None, limit: int | None = None, cursor: str | int | None = None
    ) -> shapes.Agents:
        """The team, with each agent's state and queue."""
        _answer: shapes.Agents = self.call(
            "agent.list", {"caps": caps, "limit": limit, "cursor": cursor}
        )
        return _answer

    def iter_agent_list(self, *, caps: bool | None = None) -> Iterator[shapes.Agent]:
        return self.each("agent.list", {"caps": caps}, "agents")

    def agent_pause(self, agent: str, *, idempotency_key: str | None = None) -> shapes.Status:
        """Interrupt an agent's turn and start no other. The turn goes on when it is resumed."""
        _answer: shapes.Status = self.call(
            "agent.pause", {"agent": agent, "idempotencyKey": idempotency_key}
        )
        return _answer

    def agent_recv(
        self,
        *,
        agent: str | None = None,
        limit: int | None = None,
        idempotency_key: str | None = None,
    ) -> shapes.Mails:
        """Take the messages that have come since your turn began, steers first."""
        _answer: shapes.Mails = self.call(
            "agent.recv", {"agent": agent, "limit": limit, "idempotencyKey": idempotency_key}
        )
        return _answer

    def agent_resume(self, agent: str, *, idempotency_key: str | None = None) -> shapes.Status:
        """Let an agent try now, after a pause, a failure or a lost login."""
        _answer: shapes.Status = self.call(
            "agent.resume", {"agent": agent, "idempotencyKey": idempotency_key}
        )
        return _answer

    def agent_send(
        self,
        to: str,
        *,
        payload: Any = None,
        content: Any = None,
        sender: str | None = None,
        type: str | None = None,
        priority: Literal["followUp", "normal", "steer"] | None = None,
        idempotency_key: str | None = None,
    ) -> shapes.Queued:
        """Send a message, which wakes its agent."""
        _answer: shapes.Queued = self.call(
            "agent.send",
            {
                "to": to,
                "payload": payload,
                "content": content,
                "from": sender,
                "type": type,
                "priority": priority,
                "idempotencyKey": idempotency_key,
            },
        )
        return _answer

    def agent_spawn(
        self, template: str, *, name: str | None = None, idempotency_key: str | None = None
    ) -> shapes.Spawned:
        """Add an on-demand clone of an agent."""
        _answer: shapes.Spawned = self.call(
            "agent.spawn", {"template": template, "name": name, "idempotencyKey": idempotency_key}
        )
        return _answer

    def agent_stop(self, agent: str, *, idempotency_key: str | None = None) -> shapes.Status:
        """End an agent's turn and all its processes. A team agent's messages become dead
        letters."""
        _answer: shapes.Status = self.call(
            "agent.stop", {"agent": agent, "idempotencyKey": idempotency_key}
        )
        return _answer

    def agent_why(self, agent: str) -> shapes.Agent:
        """What an agent is doing, or what it waits for and until when."""
        _answer: shapes.Agent = self.call("agent.why", {"agent": agent})
        return _answer

    def approval_answer(
        self,
        id: int,
        decision: Literal["allow", "deny"],
        *,
        message: str | None = None,
        always: bool | None = None,
        idempotency_key: str | None = None,
    ) -> shapes.Approval:
        """Allow or deny a request."""
        _answer: shapes.Approval = self.call(
            "approval.answer",
            {
                "id": id,
                "decision": decision,
                "message": message,
                "always": always,
                "idempotencyKey": idempotency_key,
            },
        )
        return _answer

    def approval_forget(self, id: int, *, idempotency_key: str | None = None) -> shapes.Status:
        """Remove a rule."""
        _answer: shapes.Status = self.call(
            "approval.forget", {"id": id, "idempotencyKey": idempotency_key}
        )
        return _answer

    def approval_list(
        self,
        *,
        status: Literal["allowed", "denied", "expired", "pending", "withdrawn"] | None = None,
        limit: int | None = None,
        cursor: str | int | None = None,
    ) -> shapes.Approvals:
        """The requests that wait for an answer, or those that have had one, oldest first."""
        _answer: shapes.Approvals = self.call(
            "approval.list", {"status": status, "limit": limit, "cursor": cursor}
        )
        return _answer

    def iter_approval_list(
        self,
        *,
        status: Literal["allowed", "denied", "expired", "pending", "withdrawn"] | None = None,
    ) -> Iterator[shapes.Approval]:
        return self.each("approval.list", {"status": status}, "approvals")

    def approval_rules(self) -> shapes.Rules:
        """The answers that were given with `always`."""
        _answer: shapes.Rules = self.call("approval.rules", {})
        return _answer

    def artifact_get(self, id: int) -> list[shapes.Artifact]:
        """Read one artifact with its content. The result is empty if there is none."""
        _answer: list[shapes.Artifact] = self.call("artifact.get", {"id": id})
        return _answer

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
        _answer: list[shapes.ArtifactsSummary] = self.call(
            "artifact.list",
            {"agent": agent, "kind": kind, "verified": verified, "limit": limit, "cursor": cursor},
        )
        return _answer

    def iter_artifact_list(
        self, *, agent: str | None = None, kind: str | None = None, verified: bool | None = None
    ) -> Iterator[shapes.ArtifactsSummary]:
        return self.each(
            "artifact.list", {"agent": agent, "kind": kind, "verified": verified}, None
        )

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
        _answer: list[shapes.ArtifactsSummary] = self.call(
            "artifact.put",
            {
                "kind": kind,
                "source": source,
                "confidence": confidence,
                "path": path,
                "content": content,
                "metadata": metadata,
                "taskId": task_id,
                "agent": agent,
                "idempotencyKey": idempotency_key,
            },
        )
        return _answer

    def artifact_verify(
        self,
        id: int,
        *,
        verified: bool | None = None,
        agent: str | None = None,
        idempotency_key: str | None = None,
    ) -> list[shapes.ArtifactsSummary]:
        """Mark an artifact as checked by you."""
        _answer: list[shapes.ArtifactsSummary] = self.call(
            "artifact.verify",
            {"id": id, "verified": verified, "agent": agent, "idempotencyKey": idempotency_key},
        )
        return _answer

    def auth_providers(self) -> shapes.Providers:
        """Say which of Claude, Codex and GitHub have a key or a login."""
        _answer: shapes.Providers = self.call("auth.providers", {})
        return _answer

    def auth_start(
        self, provider: Literal["claude", "codex", "github"], *, code: str | None = None
    ) -> shapes.Login:
        """Run a CLI's own login, and return the link to open."""
        _answer: shapes.Login = self.call("auth.start", {"provider": provider, "code": code})
        return _answer

    def auth_status(self, provider: Literal["claude", "codex", "github"]) -> shapes.Login:
        """Say how the login begun by `auth.start` stands."""
        _answer: shapes.Login = self.call("auth.status", {"provider": provider})
        return _answer

    def brain_artifact_get(self, id: int) -> list[shapes.PooledArtifact]:
        """Read one artifact by its number in the brain. The result is empty if there is none."""
        _answer: list[shapes.PooledArtifact] = self.call("brain.artifact.get", {"id": id})
        return _answer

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
        _answer: list[shapes.PooledSummary] = self.call(
            "brain.artifact.list",
            {"agent": agent, "kind": kind, "verified": verified, "limit": limit, "cursor": cursor},
        )
        return _answer

    def iter_brain_artifact_list(
        self, *, agent: str | None = None, kind: str | None = None, verified: bool | None = None
    ) -> Iterator[shapes.PooledSummary]:
        return self.each(
            "brain.artifact.list", {"agent": agent, "kind": kind, "verified": verified}, None
        )

    def brain_context_get(self, key: str) -> shapes.PooledEntry | None:
        """Read the value that a key was last given in any workspace, or null."""
        _answer: shapes.PooledEntry | None = self.call("brain.context.get", {"key": key})
        return _answer

    def brain_context_list(
        self, *, limit: int | None = None, cursor: str | int | None = None
    ) -> shapes.PooledEntries:
        """List the values in the brain: one for each key and workspace."""
        _answer: shapes.PooledEntries = self.call(
            "brain.context.list", {"limit": limit, "cursor": cursor}
        )
        return _answer

    def iter_brain_context_list(self) -> Iterator[shapes.PooledEntry]:
        return self.each("brain.context.list", {}, "entries")

    def brain_status(self) -> shapes.MirrorStatus:
        """Whether the brain has all of this workspace's artifacts and context."""
        _answer: shapes.MirrorStatus = self.call("brain.status", {})
        return _answer

    def budget_get(self) -> shapes.Budgets:
        """The budget in force, and today's spending."""
        _answer: shapes.Budgets = self.call("budget.get", {})
        return _answer

    def budget_set(
        self,
        *,
        per_turn: shapes.Limit | None = None,
        per_agent_per_day: shapes.Limit | None = None,
        per_day: shapes.Limit | None = None,
        total: shapes.Limit | None = None,
        idempotency_key: str | None = None,
    ) -> shapes.Budgets:
        """Replace the limits that are named, until the config's own budget changes."""
        _answer: shapes.Budgets = self.call(
            "budget.set",
            {
                "perTurn": per_turn,
                "perAgentPerDay": per_agent_per_day,
                "perDay": per_day,
                "total": total,
                "idempotencyKey": idempotency_key,
            },
        )
        return _answer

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
        _answer: Any = self.call(
            "cap.kick",
            {
                "cap": cap,
                "prompt": prompt,
                "repo": repo,
                "branch": branch,
                "host": host,
                "attend": attend,
                "idempotencyKey": idempotency_key,
            },
        )
        return _answer

    def cap_status(self) -> shapes.CapStatus:
        """Every cap, as a peer's `status` shows it, and the workers that are alive."""
        _answer: shapes.CapStatus = self.call("cap.status", {})
        return _answer

    def cap_stop(self, cap: str, *, workers: bool | None = None) -> shapes.Stopped:
        """Stop a cap's turn, or the one that it is waiting to begin."""
        _answer: shapes.Stopped = self.call("cap.stop", {"cap": cap, "workers": workers})
        return _answer

    def cap_wait(
        self,
        number: int,
        *,
        turn: int | None = None,
        cursor: int | None = None,
        wait_ms: int | None = None,
        attend: bool | None = None,
    ) -> shapes.Progress:
        """What a kick has done since the last call, and in the end its result."""
        _answer: shapes.Progress = self.call(
            "cap.wait",
            {"number": number, "turn": turn, "cursor": cursor, "waitMs": wait_ms, "attend": attend},
        )
        return _answer

    def capsule_create(
        self,
        goal: str,
        owner_agent: str,
        branch: str,
        base_commit: str,
        allowed_paths: list[str],
        acceptance: str,
        *,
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
        """Propose a change of about one pull request. The result names capsules close to it."""
        _answer: shapes.Created = self.call(
            "capsule.create",
            {
                "goal": goal,
                "ownerAgent": owner_agent,
                "branch": branch,
                "baseCommit": base_commit,
                "allowedPaths": allowed_paths,
                "acceptance": acceptance,
                "reviewer": reviewer,
                "taskId": task_id,
                "initiativeId": initiative_id,
                "subsystem": subsystem,
                "scopeType": scope_type,
                "blockedBy": blocked_by,
                "supersedes": supersedes,
                "agent": agent,
                "idempotencyKey": idempotency_key,
            },
        )
        return _answer

    def capsule_diff(self, id: str) -> shapes.Diff:
        """What a submitted capsule would bring to the integration branch, up to 1 MiB."""
        _answer: shapes.Diff = self.call("capsule.diff", {"id": id})
        return _answer

    def capsule_get(self, id: str) -> shapes.Capsule:
        """Read one capsule."""
        _answer: shapes.Capsule = self.call("capsule.get", {"id": id})
        return _answer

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
        _answer: shapes.Capsules = self.call(
            "capsule.list",
            {
                "status": status,
                "ownerAgent": owner_agent,
                "reviewer": reviewer,
                "initiativeId": initiative_id,
                "limit": limit,
                "cursor": cursor,
            },
        )
        return _answer

    def iter_capsule_list(
        self,
        *,
        status: Literal["abandoned", "in_review", "merged", "open"] | None = None,
        owner_agent: str | None = None,
        reviewer: str | None = None,
        initiative_id: str | None = None,
    ) -> Iterator[shapes.Capsule]:
        return self.each(
            "capsule.list",
            {
                "status": status,
                "ownerAgent": owner_agent,
                "reviewer": reviewer,
                "initiativeId": initiative_id,
            },
            "capsules",
        )

    def capsule_mine(
        self,
        *,
        status: Literal["abandoned", "in_review", "merged", "open"] | None = None,
        agent: str | None = None,
        limit: int | None = None,
        cursor: str | int | None = None,
    ) -> shapes.Capsules:
        """List the capsules that you own, the oldest first."""
        _answer: shapes.Capsules = self.call(
            "capsule.mine", {"status": status, "agent": agent, "limit": limit, "cursor": cursor}
        )
        return _answer

    def iter_capsule_mine(
        self,
        *,
        status: Literal["abandoned", "in_review", "merged", "open"] | None = None,
        agent: str | None = None,
    ) -> Iterator[shapes.Capsule]:
        return self.each("capsule.mine", {"status": status, "agent": agent}, "capsules")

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
        _answer: shapes.Capsule = self.call(
            "capsule.review",
            {
                "id": id,
                "verdict": verdict,
                "comment": comment,
                "commit": commit,
                "agent": agent,
                "idempotencyKey": idempotency_key,
            },
        )
        return _answer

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
        _answer: shapes.Capsule = self.call(
            "capsule.update",
            {
                "id": id,
                "status": status,
                "goal": goal,
                "ownerAgent": owner_agent,
                "branch": branch,
                "baseCommit": base_commit,
                "allowedPaths": allowed_paths,
                "acceptance": acceptance,
                "reviewer": reviewer,
                "taskId": task_id,
                "initiativeId": initiative_id,
                "subsystem": subsystem,
                "scopeType": scope_type,
                "blockedBy": blocked_by,
                "supersedes": supersedes,
                "agent": agent,
                "idempotencyKey": idempotency_key,
            },
        )
        return _answer

    def context_get(self, key: str) -> shapes.Entry | None:
        """Read a shared value. The result is null if the key is unset."""
        _answer: shapes.Entry | None = self.call("context.get", {"key": key})
        return _answer

    def context_list(
        self, *, limit: int | None = None, cursor: str | int | None = None
    ) -> shapes.Entries:
        """List the shared values, in the order that their keys were first set."""
        _answer: shapes.Entries = self.call("context.list", {"limit": limit, "cursor": cursor})
        return _answer

    def iter_context_list(self) -> Iterator[shapes.Entry]:
        return self.each("context.list", {}, "entries")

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
        _answer: shapes.Stored = self.call(
            "context.set",
            {
                "key": key,
                "value": value,
                "expectedVersion": expected_version,
                "expectedValue": expected_value,
                "agent": agent,
                "idempotencyKey": idempotency_key,
            },
        )
        return _answer

    def dashboard_link(self) -> shapes.Link:
        """A link that signs one browser in, if it is opened within five minutes."""
        _answer: shapes.Link = self.call("dashboard.link", {})
        return _answer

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
        """Send an event to every agent that subscribes to its type."""
        _answer: shapes.Status = self.call(
            "event.push",
            {
                "type": type,
                "source": source,
                "payload": payload,
                "timestamp": timestamp,
                "deliveryId": delivery_id,
                "idempotencyKey": idempotency_key,
            },
        )
        return _answer

    def health_check(self) -> shapes.Health:
        """`ok`, or `degraded` while an agent is in error or stopped, with the reasons."""
        _answer: shapes.Health = self.call("health.check", {})
        return _answer

    def hook_get(self, id: int) -> shapes.Body:
        """The whole body of one webhook delivery."""
        _answer: shapes.Body = self.call("hook.get", {"id": id})
        return _answer

    def hook_list(
        self, burst: int, *, limit: int | None = None, cursor: str | int | None = None
    ) -> shapes.Deliveries:
        """The webhook deliveries of one burst, oldest first and abridged."""
        _answer: shapes.Deliveries = self.call(
            "hook.list", {"burst": burst, "limit": limit, "cursor": cursor}
        )
        return _answer

    def iter_hook_list(self, burst: int) -> Iterator[shapes.BurstsSummary]:
        return self.each("hook.list", {"burst": burst}, "deliveries")

    def host_forget(self, host: str, *, idempotency_key: str | None = None) -> shapes.Forgotten:
        """Let a lost host's agents go on elsewhere, without the files that only it has."""
        _answer: shapes.Forgotten = self.call(
            "host.forget", {"host": host, "idempotencyKey": idempotency_key}
        )
        return _answer

    def host_list(self) -> shapes.Hosts:
        """List this host, its fleet and the mesh, with the agents and waiting mail of each."""
        _answer: shapes.Hosts = self.call("host.list", {})
        return _answer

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
        _answer: list[shapes.Hypothesis] = self.call(
            "hypothesis.create",
            {
                "title": title,
                "rationale": rationale,
                "expectedValue": expected_value,
                "estimatedCost": estimated_cost,
                "parentId": parent_id,
                "agent": agent,
                "idempotencyKey": idempotency_key,
            },
        )
        return _answer

    def hypothesis_list(
        self,
        *,
        status: Literal["abandoned", "active", "proposed", "rejected", "validated"] | None = None,
        tree_root: int | None = None,
        limit: int | None = None,
        cursor: str | int | None = None,
    ) -> list[shapes.Hypothesis]:
        """List hypotheses, the newest first, or one tree of them."""
        _answer: list[shapes.Hypothesis] = self.call(
            "hypothesis.list",
            {"status": status, "treeRoot": tree_root, "limit": limit, "cursor": cursor},
        )
        return _answer

    def iter_hypothesis_list(
        self,
        *,
        status: Literal["abandoned", "active", "proposed", "rejected", "validated"] | None = None,
        tree_root: int | None = None,
    ) -> Iterator[shapes.Hypothesis]:
        return self.each("hypothesis.list", {"status": status, "treeRoot": tree_root}, None)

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
        _answer: list[shapes.Hypothesis] = self.call(
            "hypothesis.update",
            {
                "id": id,
                "status": status,
                "outcome": outcome,
                "evidence": evidence,
                "agent": agent,
                "idempotencyKey": idempotency_key,
            },
        )
        return _answer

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
        _answer: shapes.Initiative = self.call(
            "initiative.create",
            {
                "title": title,
                "goal": goal,
                "summary": summary,
                "status": status,
                "priority": priority,
                "sources": sources,
                "agent": agent,
                "idempotencyKey": idempotency_key,
            },
        )
        return _answer

    def initiative_get(self, id: str) -> shapes.Initiative:
        """Read one initiative."""
        _answer: shapes.Initiative = self.call("initiative.get", {"id": id})
        return _answer

    def initiative_list(
        self,
        *,
        status: Literal["abandoned", "active", "completed", "paused"] | None = None,
        limit: int | None = None,
        cursor: str | int | None = None,
    ) -> shapes.Initiatives:
        """List initiatives: the largest priority first, and then the oldest."""
        _answer: shapes.Initiatives = self.call(
            "initiative.list", {"status": status, "limit": limit, "cursor": cursor}
        )
        return _answer

    def iter_initiative_list(
        self, *, status: Literal["abandoned", "active", "completed", "paused"] | None = None
    ) -> Iterator[shapes.Initiative]:
        return self.each("initiative.list", {"status": status}, "initiatives")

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
        _answer: shapes.Initiative = self.call(
            "initiative.update",
            {
                "id": id,
                "title": title,
                "goal": goal,
                "summary": summary,
                "status": status,
                "priority": priority,
                "sources": sources,
                "agent": agent,
                "idempotencyKey": idempotency_key,
            },
        )
        return _answer

    def journal_read(self, *, cursor: int | None = None, tail: int | None = None) -> shapes.Changes:
        """Up to 1,000 changes that follow a cursor, oldest first."""
        _answer: shapes.Changes = self.call("journal.read", {"cursor": cursor, "tail": tail})
        return _answer

    def message_dismiss(
        self, numbers: list[int], *, idempotency_key: str | None = None
    ) -> shapes.Status:
        """Clear messages from the inbox, or give up dead and held ones."""
        _answer: shapes.Status = self.call(
            "message.dismiss", {"numbers": numbers, "idempotencyKey": idempotency_key}
        )
        return _answer

    def message_get(self, number: int) -> shapes.Mail:
        """One message, whatever has become of it."""
        _answer: shapes.Mail = self.call("message.get", {"number": number})
        return _answer

    def message_list(
        self,
        *,
        limit: int | None = None,
        agent: str | None = None,
        state: Literal["dead", "held", "leased", "waiting"] | None = None,
        cursor: str | int | None = None,
    ) -> shapes.Mails:
        """Look at a mailbox, oldest first, without taking anything. The operator's is `human`."""
        _answer: shapes.Mails = self.call(
            "message.list", {"limit": limit, "agent": agent, "state": state, "cursor": cursor}
        )
        return _answer

    def iter_message_list(
        self,
        *,
        agent: str | None = None,
        state: Literal["dead", "held", "leased", "waiting"] | None = None,
    ) -> Iterator[shapes.Mail]:
        return self.each("message.list", {"agent": agent, "state": state}, "messages")

    def message_reply(
        self, number: int, text: str, *, idempotency_key: str | None = None
    ) -> shapes.Queued:
        """Answer an agent's message to the operator, and clear it from the inbox."""
        _answer: shapes.Queued = self.call(
            "message.reply", {"number": number, "text": text, "idempotencyKey": idempotency_key}
        )
        return _answer

    def message_retry(self, number: int, *, idempotency_key: str | None = None) -> shapes.Status:
        """Give a dead letter its attempts back, or let a held chain go on."""
        _answer: shapes.Status = self.call(
            "message.retry", {"number": number, "idempotencyKey": idempotency_key}
        )
        return _answer

    def overview_get(
        self, *, limit: int | None = None, match: str | None = None
    ) -> shapes.Overview:
        """Totals, holds, and the agents and caps that matter most right now."""
        _answer: shapes.Overview = self.call("overview.get", {"limit": limit, "match": match})
        return _answer

    def peer_list(self, *, limit: int | None = None) -> Any:
        """List the messenger's live peers, and how much mail waits for each. Our own come last."""
        _answer: Any = self.call("peer.list", {"limit": limit})
        return _answer

    def search(
        self,
        query: str,
        *,
        kinds: list[Literal["artifact", "message", "turn"]] | None = None,
        agent: str | None = None,
        limit: int | None = None,
        cursor: str | None = None,
    ) -> shapes.Hits:
        """Find text in artifacts, messages and turns, the newest first."""
        _answer: shapes.Hits = self.call(
            "search",
            {"query": query, "kinds": kinds, "agent": agent, "limit": limit, "cursor": cursor},
        )
        return _answer

    def skill_get(
        self, agent: str, *, limit: int | None = None, cursor: str | int | None = None
    ) -> shapes.Guide:
        """Read an agent's role guide and its versions, the newest first."""
        _answer: shapes.Guide = self.call(
            "skill.get", {"agent": agent, "limit": limit, "cursor": cursor}
        )
        return _answer

    def iter_skill_get(self, agent: str) -> Iterator[shapes.Version]:
        return self.each("skill.get", {"agent": agent}, "versions")

    def skill_metrics(self) -> shapes.Metrics:
        """How each team agent's turns of the last 30 days went; rates are in percent."""
        _answer: shapes.Metrics = self.call("skill.metrics", {})
        return _answer

    def skill_rollback(
        self, agent: str, *, version: int | None = None, idempotency_key: str | None = None
    ) -> shapes.Success:
        """Go back to the previous version of an agent's role guide, or to a given one."""
        _answer: shapes.Success = self.call(
            "skill.rollback",
            {"agent": agent, "version": version, "idempotencyKey": idempotency_key},
        )
        return _answer

    def skill_snapshot(self, id: str, *, file: str | None = None) -> shapes.Skills:
        """The files of the skills that a turn had."""
        _answer: shapes.Skills = self.call("skill.snapshot", {"id": id, "file": file})
        return _answer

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
        _answer: shapes.Version = self.call(
            "skill.update",
            {
                "agent": agent,
                "content": content,
                "activate": activate,
                "createdBy": created_by,
                "idempotencyKey": idempotency_key,
            },
        )
        return _answer

    def store_backup(self, *, path: str | None = None) -> shapes.Copy:
        """Write a consistent copy of the store. It never replaces a file."""
        _answer: shapes.Copy = self.call("store.backup", {"path": path})
        return _answer

    def store_import(self, path: str) -> shapes.Imported:
        """Copy a wanman database's board and mail into the store. Repeating it adds nothing."""
        _answer: shapes.Imported = self.call("store.import", {"path": path})
        return _answer

    def supervisor_pause(self, *, idempotency_key: str | None = None) -> shapes.Supervision:
        """Interrupt every turn, the caps' too, and start no other."""
        _answer: shapes.Supervision = self.call(
            "supervisor.pause", {"idempotencyKey": idempotency_key}
        )
        return _answer

    def supervisor_resume(self, *, idempotency_key: str | None = None) -> shapes.Supervision:
        """End every pause, and try again whatever waits after a failure or a lost login."""
        _answer: shapes.Supervision = self.call(
            "supervisor.resume", {"idempotencyKey": idempotency_key}
        )
        return _answer

    def task_board(
        self,
        *,
        limit: int | None = None,
        assignee: str | None = None,
        initiative_id: str | None = None,
    ) -> shapes.Board:
        """The most urgent tasks of each status, in brief."""
        _answer: shapes.Board = self.call(
            "task.board", {"limit": limit, "assignee": assignee, "initiativeId": initiative_id}
        )
        return _answer

    def task_claim(
        self, *, id: str | None = None, agent: str | None = None, idempotency_key: str | None = None
    ) -> shapes.Task | None:
        """Take and start a task that nobody else holds. The result is null if none is free."""
        _answer: shapes.Task | None = self.call(
            "task.claim", {"id": id, "agent": agent, "idempotencyKey": idempotency_key}
        )
        return _answer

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
    ) -> shapes.Task:
        """Add a task to the board, and tell its assignee."""
        _answer: shapes.Task = self.call(
            "task.create",
            {
                "title": title,
                "parentId": parent_id,
                "description": description,
                "assignee": assignee,
                "priority": priority,
                "dependsOn": depends_on,
                "scope": scope,
                "initiativeId": initiative_id,
                "capsuleId": capsule_id,
                "subsystem": subsystem,
                "scopeType": scope_type,
                "executionProfile": execution_profile,
                "check": check,
                "agent": agent,
                "from": sender,
                "idempotencyKey": idempotency_key,
            },
        )
        return _answer

    def task_get(self, id: str) -> shapes.Task:
        """Read one task."""
        _answer: shapes.Task = self.call("task.get", {"id": id})
        return _answer

    def task_graph(self, *, id: str | None = None, limit: int | None = None) -> shapes.Graph:
        """Tasks that are linked by their dependencies, in brief."""
        _answer: shapes.Graph = self.call("task.graph", {"id": id, "limit": limit})
        return _answer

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
        _answer: shapes.Tasks = self.call(
            "task.list",
            {
                "status": status,
                "assignee": assignee,
                "initiativeId": initiative_id,
                "capsuleId": capsule_id,
                "limit": limit,
                "cursor": cursor,
            },
        )
        return _answer

    def iter_task_list(
        self,
        *,
        status: Literal["assigned", "blocked", "done", "failed", "in_progress", "pending", "review"]
        | None = None,
        assignee: str | None = None,
        initiative_id: str | None = None,
        capsule_id: str | None = None,
    ) -> Iterator[shapes.Task]:
        return self.each(
            "task.list",
            {
                "status": status,
                "assignee": assignee,
                "initiativeId": initiative_id,
                "capsuleId": capsule_id,
            },
            "tasks",
        )

    def task_release(
        self, id: str, *, agent: str | None = None, idempotency_key: str | None = None
    ) -> shapes.Task:
        """Take a task from its assignee, so that any agent can claim it."""
        _answer: shapes.Task = self.call(
            "task.release", {"id": id, "agent": agent, "idempotencyKey": idempotency_key}
        )
        return _answer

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
    ) -> shapes.Task:
        """Change a task: start it, finish it, or hand it to another agent. The rest stays as it
        is."""
        _answer: shapes.Task = self.call(
            "task.update",
            {
                "id": id,
                "status": status,
                "result": result,
                "title": title,
                "expectedVersion": expected_version,
                "expectedStatus": expected_status,
                "description": description,
                "assignee": assignee,
                "priority": priority,
                "dependsOn": depends_on,
                "scope": scope,
                "initiativeId": initiative_id,
                "capsuleId": capsule_id,
                "subsystem": subsystem,
                "scopeType": scope_type,
                "executionProfile": execution_profile,
                "check": check,
                "agent": agent,
                "from": sender,
                "idempotencyKey": idempotency_key,
            },
        )
        return _answer

    def turn_events(
        self,
        id: int,
        *,
        cursor: int | None = None,
        tail: bool | None = None,
        wait_ms: int | None = None,
    ) -> shapes.Events:
        """A page of a turn's transcript: text, tool calls and their results."""
        _answer: shapes.Events = self.call(
            "turn.events", {"id": id, "cursor": cursor, "tail": tail, "waitMs": wait_ms}
        )
        return _answer

    def turn_get(self, id: int) -> shapes.Detail:
        """One turn, with the messages that caused it and those that it sent."""
        _answer: shapes.Detail = self.call("turn.get", {"id": id})
        return _answer

    def turn_list(
        self, *, limit: int | None = None, agent: str | None = None, cursor: str | int | None = None
    ) -> shapes.Turns:
        """Turns, newest first, each with the start of its result."""
        _answer: shapes.Turns = self.call(
            "turn.list", {"limit": limit, "agent": agent, "cursor": cursor}
        )
        return _answer

    def iter_turn_list(self, *, agent: str | None = None) -> Iterator[shapes.TurnsSummary]:
        return self.each("turn.list", {"agent": agent}, "turns")

    def turn_next(self, agent: str, after: int, *, wait_ms: int | None = None) -> shapes.NextTurn:
        """The id of an agent's next turn, if it has begun."""
        _answer: shapes.NextTurn = self.call(
            "turn.next", {"agent": agent, "after": after, "waitMs": wait_ms}
        )
        return _answer

    def turn_timeline(self, *, minutes: int | None = None) -> shapes.Timeline:
        """When each of the last 500 turns began and ended, oldest first."""
        _answer: shapes.Timeline = self.call("turn.timeline", {"minutes": minutes})
        return _answer

    def usage_daily(self, *, days: int | None = None) -> shapes.Daily:
        """What each day has cost, as budgets count it, and the 20 agents that spent most."""
        _answer: shapes.Daily = self.call("usage.daily", {"days": days})
        return _answer

    def usage_summary(
        self,
        *,
        by: Literal["agent", "day", "model", "task"] | None = None,
        days: int | None = None,
        agent: str | None = None,
    ) -> shapes.SpendingUsage:
        """Tokens and dollars by agent, task, model or day."""
        _answer: shapes.SpendingUsage = self.call(
            "usage.summary", {"by": by, "days": days, "agent": agent}
        )
        return _answer
