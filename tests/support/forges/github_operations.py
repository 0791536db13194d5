"""A stand-in GitHub's answers: a method for each operation, named after its id.

They give only the fields that mean something here. `openapi.filled` adds the rest.
"""

from datetime import UTC, datetime

from tests.support.forges.github_repository import Denied

REPO = "owner/project"
# Like Azure's, it is void if anything re-encodes it.
SIGNATURE = "se=2030-01-01T00%3A00%3A00Z&sig=a%2Bb%2Fc%3D"


def iso(seconds):
    return seconds and datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def user(login):
    return login and {"login": login, "type": "Bot" if login.endswith("[bot]") else "User"}


def _dates(record):
    return {"created_at": iso(record.created_at), "updated_at": iso(record.updated_at)}


def _progress(run):
    if run.state == "pending":
        return {"name": run.name, "status": "in_progress", "conclusion": None}
    return {"name": run.name, "status": "completed", "conclusion": run.state}


class Operations:
    """For one request by the account `by`. `page` cuts a list down to the page asked for."""

    def __init__(self, repository, url, by, page=None):
        self._repo, self._url, self._by, self._page = repository, url, by, page

    def address(self, issue):
        return f"{self._url}/{REPO}/{'pull' if issue.branch else 'issues'}/{issue.number}"

    def _shared(self, issue):
        return {
            "number": issue.number,
            "title": issue.title,
            "body": issue.body,
            "state": issue.state,
            "user": user(issue.author),
            "html_url": self.address(issue),
            "labels": [{"name": name} for name in issue.labels],
            **_dates(issue),
        }

    def _issue(self, issue):
        comments = sum(c.number == issue.number for c in self._repo.comments.values() if not c.path)
        more = {"pull_request": {"merged_at": iso(issue.merged_at)}} if issue.branch else {}
        return self._shared(issue) | {"comments": comments} | more

    def _pull(self, pull):
        repo = {"id": 1, "full_name": REPO}
        return self._shared(pull) | {
            "head": {"ref": pull.branch, "sha": pull.head, "repo": repo},
            "base": {"ref": pull.base, "repo": repo},
            "merged_at": iso(pull.merged_at),
            # Before the merge, it is that of a trial.
            "merge_commit_sha": pull.merge_commit or "f" * 40,
        }

    def _comment(self, comment):
        address = f"{self.address(self._repo.issue(comment.number))}#comment-{comment.id}"
        found = {"id": comment.id, "user": user(comment.author), "body": comment.body}
        if comment.review:
            found |= {"path": comment.path, "line": comment.line, "diff_hunk": comment.hunk}
            found |= {"pull_request_review_id": comment.review.id}
            found |= {"in_reply_to_id": comment.reply_to} if comment.reply_to else {}
        return found | {"html_url": address} | _dates(comment)

    def _is_visible(self, review):
        return review.state != "PENDING" or review.author == self._by

    def repos_get(self):
        role = self._repo.roles[self._by]
        rights = {"admin": role == "admin", "push": role not in ("read", "triage"), "pull": True}
        private = self._repo.is_private
        return 200, {"default_branch": "main", "private": private, "permissions": rights}

    def repos_get_collaborator_permission_level(self, username):
        if not (role := self._repo.roles.get(username)):
            raise Denied(404, f"{username} is not a user")
        permission = {"triage": "read", "maintain": "write"}.get(role, role)
        return 200, {"permission": permission, "role_name": role, "user": user(username)}

    def repos_list_commits(self):
        if not self._repo.branches():
            raise Denied(409, "Git Repository is empty.")
        return 200, []

    def issues_list_for_repo(self, state="open", labels="", sort="created", direction="desc"):
        wanted = {name.strip().lower() for name in labels.split(",") if name}
        issues = [
            issue
            for issue in self._repo.issues.values()
            if state in ("all", issue.state) and wanted <= set(map(str.lower, issue.labels))
        ]
        issues.sort(key=lambda i: (getattr(i, f"{sort}_at"), i.number), reverse=direction == "desc")
        return 200, [self._issue(issue) for issue in self._page(issues)]

    def issues_get(self, issue_number):
        return 200, self._issue(self._repo.issue(issue_number))

    def issues_update(self, issue_number, state):
        self._repo.set_state(self._by, issue_number, state)
        return self.issues_get(issue_number)

    def issues_list_events(self, issue_number):
        return 200, [
            {"id": e["id"], "event": e["event"], "created_at": iso(e["at"]), **e["more"]}
            | {"actor": user(e["by"] or "ghost")}
            for e in self._page(self._repo.issue(issue_number).events)
        ]

    def issues_list_comments_for_repo(self):
        found = [c for c in self._repo.comments.values() if not c.review]
        return 200, [self._comment(comment) for comment in self._page(found)]

    def issues_list_comments(self, issue_number):
        self._repo.issue(issue_number)
        found = [c for c in self._repo.comments.values() if c.number == issue_number]
        return 200, [self._comment(c) for c in self._page([c for c in found if not c.review])]

    def issues_create_comment(self, issue_number, body):
        return 201, self._comment(self._repo.comment(self._by, issue_number, body))

    def issues_update_comment(self, comment_id, body):
        return 200, self._comment(self._repo.edit_comment(comment_id, body))

    def pulls_list(self, state="open", head="", base=""):
        pulls = [
            pull
            for pull in reversed(self._repo.pulls())
            if state in ("all", pull.state) and base in ("", pull.base)
            # GitHub ignores a `head` that names no owner.
            if ":" not in head or head.lower().partition(":")[0] == "owner"
            if ":" not in head or head.partition(":")[2] == pull.branch
        ]
        return 200, [self._pull(pull) for pull in self._page(pulls)]

    def pulls_create(self, head, base, title, body=None):
        return 201, self._pull(self._repo.open_pull(self._by, head, base, title, body))

    def pulls_get(self, pull_number):
        pull = self._repo.pull(pull_number)
        return 200, self._pull(pull) | {"merged": bool(pull.merged_at)}

    def pulls_update(self, pull_number, title=None, body=None, state=None):
        self._repo.edit(self._by, self._repo.pull(pull_number).number, title, body)
        if state:
            self._repo.set_state(self._by, pull_number, state)
        return self.pulls_get(pull_number)

    def pulls_merge(self, pull_number, sha=None, merge_method="merge"):
        commit = self._repo.merge(self._by, pull_number, merge_method, sha)
        return 200, {"sha": commit, "merged": True, "message": "Pull Request successfully merged"}

    def pulls_list_reviews(self, pull_number):
        address = self.address(self._repo.pull(pull_number))
        found = [r for r in self._repo.reviews if r.number == pull_number and self._is_visible(r)]
        return 200, [
            {"id": r.id, "user": user(r.author), "state": r.state, "body": r.body}
            | {"html_url": f"{address}#pullrequestreview-{r.id}"}
            | ({} if r.state == "PENDING" else {"submitted_at": iso(r.submitted_at)})
            for r in self._page(found)
        ]

    def pulls_list_review_comments(self, pull_number):
        self._repo.pull(pull_number)
        found = [c for c in self._repo.comments.values() if c.number == pull_number and c.review]
        found = [comment for comment in found if self._is_visible(comment.review)]
        return 200, [self._comment(comment) for comment in self._page(found)]

    def pulls_create_reply_for_review_comment(self, pull_number, comment_id, body):
        return 201, self._comment(self._repo.reply(self._by, pull_number, comment_id, body))

    def repos_get_combined_status_for_ref(self, ref):
        latest = {r.name: r for r in self._repo.runs if r.commit == ref and r.log is None}
        statuses = [
            {"id": r.id, "context": r.name, "state": r.state, "description": r.description or None}
            for r in self._page(list(latest.values()))
        ]
        return 200, {"sha": ref, "total_count": len(latest), "statuses": statuses}

    def _jobs(self, commit):
        return [run for run in self._repo.runs if run.commit == commit and run.log is not None]

    def _job(self, run):
        address = f"{self._url}/{REPO}/actions/runs/{run.id + 900_000}/job/{run.id}"
        return {"id": run.id, "html_url": address, **_progress(run)}

    def checks_list_for_ref(self, ref, filter="latest"):
        """Each run of a workflow is a suite of its own, and `latest` holds only within a suite."""
        runs = [
            self._job(run)
            | {"app": {"slug": "github-actions"}, "check_suite": {"id": run.id + 500_000}}
            | {"output": {"summary": run.description or None}}
            for run in self._page(self._jobs(ref)[::-1])
        ]
        return 200, {"total_count": len(self._jobs(ref)), "check_runs": runs}

    def actions_list_workflow_runs_for_repo(self, head_sha=""):
        runs = [
            {"id": run.id + 900_000, "check_suite_id": run.id + 500_000, **_progress(run)}
            | {"workflow_id": run.workflow, "event": "pull_request"}
            for run in self._page(self._jobs(head_sha)[::-1])
        ]
        return 200, {"total_count": len(self._jobs(head_sha)), "workflow_runs": runs}

    def actions_list_jobs_for_workflow_run(self, run_id):
        jobs = [self._job(run) for run in self._repo.runs if run.id + 900_000 == run_id]
        return 200, {"total_count": len(jobs), "jobs": jobs}

    def actions_download_job_logs_for_workflow_run(self, job_id):
        if not any(run.id == job_id and run.log is not None for run in self._repo.runs):
            raise Denied(404, "Not Found")
        return 302, f"{self._url}/logs/{job_id}?{SIGNATURE}"

    def history(self, number):
        """The answer to the one GraphQL query."""
        issue = self._repo.issues.get(number)
        if not issue or issue.branch:
            return {"data": {"repository": {"issue": None}}, "errors": [{"type": "NOT_FOUND"}]}
        edits = [
            {"editedAt": iso(at), "diff": body, "deletedAt": iso(at) if body is None else None}
            for at, body in reversed(issue.versions)
        ]
        renames = [
            {"createdAt": iso(event["at"]), "previousTitle": event["more"]["rename"]["from"]}
            for event in issue.events
            if event["event"] == "renamed"
        ]
        found = {
            "title": issue.title,
            "body": issue.body or "",
            "lastEditedAt": edits[0]["editedAt"] if edits else None,
            "includesCreatedEdit": bool(edits),
            "edits": {"pageInfo": {"hasNextPage": len(edits) > 25}, "nodes": edits[:25]},
            "renames": {"pageInfo": {"hasNextPage": len(renames) > 100}, "nodes": renames[:100]},
        }
        return {"data": {"repository": {"issue": found}}}
