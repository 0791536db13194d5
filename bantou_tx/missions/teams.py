"""The config of a mission's daemon: a team's file, fitted to the project and to the options."""

import re
from pathlib import Path

from msgspec import structs

from bantou_tx.config import constraints, places, projects, schema, virtualenv
from bantou_tx.config.load import Loaded, from_document
from bantou_tx.config.places import BadConfig, Environ
from bantou_tx.missions.check_detection import DetectedCheck
from bantou_tx.missions.options import Options
from bantou_tx.missions.survey import Survey

BUILT_IN = Path(__file__).with_name("team") / "agents.json"
REMOTE = "origin"
WORKER_KEY = "lmstudio"

_PLAIN_COMMAND = re.compile(schema.COMMAND_PATTERN)


def read(path: Path | None, traits: set[str], project: Path, environ: Environ) -> Loaded:
    """A file with no agents gives its settings to the built-in team. Its `path` names the team."""
    document = places.read_document(path, environ) if path else {}
    source = path if path and "agents" in document else BUILT_IN
    if "agents" not in document:
        built_in = places.read_document(BUILT_IN, environ)
        if isinstance(landing := document.get("landing", {}), dict):
            document["landing"] = built_in["landing"] | landing
        document = {"roleGuides": str(BUILT_IN.with_name("agents")), **built_in, **document}
    if isinstance(agents := document["agents"], list):
        document["agents"] = [agent for agent in agents if _is_wanted(agent, traits)]
    # A mission has a store and a branch of its own, and takes no issues.
    document.pop("store", None)
    document.pop("forge", None)
    workspace = projects.workspace_for(project, environ)
    loaded = from_document(document | {"workspace": str(workspace)}, path or BUILT_IN, environ)
    if not loaded.config.agents:
        raise BadConfig(source, "a mission needs an agent; the first one leads")
    return structs.replace(loaded, path=source, project=project)


def _is_wanted(agent: object, traits: set[str]) -> bool:
    when = agent.pop("when", None) if isinstance(agent, dict) else None
    return when is None or str(when) in traits


def isolated(config: schema.Config) -> schema.Config:
    """The config without the ports and paths that another daemon might be using."""
    return structs.replace(
        config,
        broker=schema.BrokerConfig(port=0, discovery="off", token=config.broker.token),
        mcp=schema.ListenerConfig(port=0),
        rpc=structs.replace(config.rpc, port=0),
        workspace_root="",
        skill_snapshots="",
        db_path="",
        headless=False,
    )


def on_own_branches(config: schema.Config, name: str) -> schema.Config:
    """Missions in one repository must not share branches, with each other or with its daemon."""
    landing = config.landing
    return structs.replace(
        config,
        worktree=structs.replace(config.worktree, branch_prefix=f"bantou-{name}/"),
        landing=structs.replace(
            landing,
            branch=f"{landing.branch}-{name}",
            output_branch=f"{landing.output_branch}-{name}",
        ),
    )


def with_check(
    config: schema.Config, survey: Survey, options: Options, environ: Environ
) -> schema.Config:
    """The check is --check, else the config's, else the detected one. Agents may run it unasked."""
    found, worktree = survey.testing or DetectedCheck(""), config.worktree
    check = config.landing.check or found.command if options.check is None else options.check
    env, commands = found.env, commands_in(check)
    is_ours = check == found.command
    # With its own setup for its own check, a config says how its Python is made.
    if survey.virtualenv and not worktree.virtualenv and (is_ours or not worktree.setup):
        worktree = structs.replace(worktree, virtualenv=str(survey.virtualenv))
    config = structs.replace(
        config,
        landing=structs.replace(config.landing, check=check, env=env | config.landing.env),
        worktree=structs.replace(worktree, setup=worktree.setup or found.setup * is_ours),
        agents=tuple(
            structs.replace(agent, commands=agent.commands + commands, env=env | agent.env)
            for agent in config.agents
        ),
    )
    return virtualenv.applied(config, environ)


def commands_in(check: str) -> tuple[str, ...]:
    """Those of its steps that are plain enough to allow."""
    return tuple(filter(_PLAIN_COMMAND.match, (step.strip() for step in check.split("&&"))))


def with_options(config: schema.Config, options: Options, environ: Environ) -> schema.Config:
    lead, *workers = config.agents
    if options.worker_url:
        key = options.worker_key or WORKER_KEY
        workers = [structs.replace(w, base_url=options.worker_url, api_key=key) for w in workers]
    if options.worker_model:
        workers = [structs.replace(worker, model=options.worker_model) for worker in workers]
    landing = structs.replace(
        config.landing,
        push=config.landing.push or (REMOTE if options.push or options.pr else ""),
        pull_request=config.landing.pull_request or options.pr,
    )
    config = structs.replace(config, agents=(lead, *workers), landing=landing)
    try:
        constraints.check(config, places.home(environ))
    except ValueError as error:
        raise BadConfig("options", error) from None
    return config
