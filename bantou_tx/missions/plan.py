"""All that is decided before a mission starts. Planning blocks, and writes nothing."""

import hashlib
import re
from pathlib import Path

import msgspec
from msgspec import Struct, structs

from bantou_tx.agents.guards import budgets
from bantou_tx.client.discovery import TEAM_CONFIG
from bantou_tx.config import places, projects, schema
from bantou_tx.config.load import Loaded
from bantou_tx.config.places import Environ
from bantou_tx.errors import StartupError
from bantou_tx.missions import teams
from bantou_tx.missions.options import Options
from bantou_tx.missions.survey import Survey, survey
from bantou_tx.missions.tree import NoCommit

DEFAULT_USD = 20
MOST_GOAL = 100_000
COPY_HINT = " (to change them, copy its directory and use --config)"
TERMS_FILE = "mission.json"


class Terms(Struct, frozen=True):
    """What the next run carries on with, unless it is told otherwise."""

    goal: str
    limit: schema.Limit


class Plan(Struct, frozen=True):
    terms: Terms
    loaded: Loaded
    options: Options
    environ: dict[str, str]
    output: Path
    survey: Survey | None
    """None without a repository."""
    carries_on: bool

    @property
    def config(self) -> schema.Config:
        return self.loaded.config

    @property
    def lead(self) -> str:
        return self.config.agents[0].name

    def facts(self) -> dict[str, str]:
        """For the operator to read before it starts."""
        config, landing = self.config, self.config.landing
        team = (f"{agent.name} ({agent.runtime}, {agent.model})" for agent in config.agents)
        facts = {
            "Goal": self.terms.goal,
            "Team": ", ".join(team),
            "Roles": f"{self.loaded.path}{COPY_HINT * (self.loaded.path == teams.BUILT_IN)}",
        }
        if self.survey:
            setup = config.worktree.setup
            facts |= {
                "Repository": f"{config.git_root} ({self.survey.files:,} files)",
                **self.survey.facts(),
                "Setup": setup if isinstance(setup, str) else " && ".join(setup),
                "Check": landing.check or "none found; give one with --check",
                "Lands on": f"{landing.branch}; your branch, index and files are not touched",
                "Pushes to": landing.push + ", with a pull request" * landing.pull_request,
            }
        return {name: text for name, text in facts.items() if text} | {
            "Budget": f"{budgets.describe(schema.limits_of(config.budget))} (--budget changes it)",
            "Workspace": config.workspace + " (carrying on)" * self.carries_on,
            "Report": str(self.output),
        }

    def cautions(self) -> list[str]:
        cautions = list(self.loaded.warnings)
        if self.survey and self.config.landing.check:
            cautions.append(
                "The check runs code that the agents wrote, unasked and with none of the daemon's"
                " secrets. `bantou doctor` says whether it has a sandbox here."
            )
        return cautions


def for_run(goal: str, options: Options, environ: Environ) -> Plan:
    _require_goal(goal)
    project = _directory(options.project_dir, environ)
    name = hashlib.sha256(goal.encode()).hexdigest()[:8]
    words = "-".join(re.findall(r"\w+", goal.lower())[:5])[:40]
    output = _path(options.output or "deliverables", environ) / f"{words}-{name}".lstrip("-")
    path = _path(options.config, environ) if options.config else project / TEAM_CONFIG
    team = path if options.config or path.exists() else None
    loaded = teams.read(team, set(), output, {**environ, **options.variables()})
    root = loaded.config.git_root or (project if loaded.path == teams.BUILT_IN else None)
    try:
        found = survey(Path(root), environ) if root else None
    except NoCommit:
        if loaded.config.git_root:
            raise
        found = None
    # The same goal with another --output is another mission.
    config = teams.on_own_branches(loaded.config, hashlib.sha256(bytes(output)).hexdigest()[:8])
    loaded = structs.replace(loaded, config=config)
    return _plan(goal, loaded, options, environ, output, found)


def for_takeover(path: str, goal: str | None, options: Options, environ: Environ) -> Plan:
    project = _directory(path, environ)
    found = survey(project, environ)
    if not found.root.samefile(project):
        raise StartupError(f"{project} is not a repository, but a part of {found.root}; name that")
    team = _path(options.config, environ) if options.config else None
    loaded = teams.read(team, found.traits, project, {**environ, **options.variables()})
    if goal is None:
        earlier = _earlier_terms(loaded)
        goal = earlier.goal if earlier else found.goal()
    _require_goal(goal)
    if loaded.config.worktree.branch_prefix.rstrip("/") in found.branches:
        # Git cannot have both `bantou` and `bantou/dev`.
        loaded = structs.replace(loaded, config=teams.on_own_branches(loaded.config, "team"))
    reports = Path(loaded.config.workspace, places.REPORTS)
    output = _path(options.output, environ) if options.output else reports
    return _plan(goal, loaded, options, environ, output, found)


def _plan(
    goal: str,
    loaded: Loaded,
    options: Options,
    environ: Environ,
    output: Path,
    found: Survey | None,
) -> Plan:
    loaded = _with_own_guides(structs.replace(loaded, config=teams.isolated(loaded.config)))
    config = teams.with_options(loaded.config, options, environ)
    config = structs.replace(config, git_root=str(found.root) if found else "")
    if found:
        config = teams.with_check(config, found, options, environ)
    elif options.check or config.landing.push:
        raise StartupError("--check, --push and --pr need a git repository with a commit")
    earlier = _earlier_terms(loaded)
    if earlier and earlier.goal != goal:
        earlier = None
    budget = schema.limits_of(config.budget)
    terms = Terms(goal, _limit(options, budget.total, earlier))
    config = structs.replace(
        config,
        goal=goal,
        budget=structs.replace(budget, total=terms.limit),
    )
    loaded = structs.replace(loaded, config=config)
    return Plan(terms, loaded, options, dict(environ), output, found, earlier is not None)


def _with_own_guides(loaded: Loaded) -> Loaded:
    """Guides that the user has put in `.wanman/agents/` serve. Those that wanman wrote do not."""
    project, ours = loaded.project, Path(loaded.config.workspace, "agents")
    if not project or (theirs := projects.own_agents(project)) in (None, ours):
        return loaded
    if projects.was_taken_over_by_wanman(project):
        warning = f"{theirs} is wanman's and is not used; this team's guides are in {ours}"
        return structs.replace(loaded, warnings=[*loaded.warnings, warning])
    config = structs.replace(loaded.config, workspace_root=str(theirs))
    return structs.replace(loaded, config=config)


def _limit(options: Options, configured: schema.Limit, earlier: Terms | None) -> schema.Limit:
    before = earlier.limit if earlier else configured
    usd = options.budget or before.usd or DEFAULT_USD
    tokens = options.budget_tokens or (None if options.budget else before.tokens)
    return schema.Limit(usd, tokens)


def _earlier_terms(loaded: Loaded) -> Terms | None:
    workspace = Path(loaded.config.workspace)
    if loaded.project and projects.is_inherited(workspace, loaded.project):
        # What that mission has done is not in this repository.
        return None
    try:
        return msgspec.json.decode((workspace / TERMS_FILE).read_bytes(), type=Terms)
    except (OSError, msgspec.DecodeError):
        return None


def _require_goal(goal: str) -> None:
    if not goal.strip() or len(goal) > MOST_GOAL or "\0" in goal:
        raise StartupError(f"the goal must be a text of 1 to {MOST_GOAL:,} characters")


def _path(path: str, environ: Environ) -> Path:
    return places.expand_home(path, environ).resolve()


def _directory(path: str, environ: Environ) -> Path:
    if not (directory := _path(path, environ)).is_dir():
        raise StartupError(f"{directory} is not a directory")
    return directory
