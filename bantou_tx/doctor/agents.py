"""What would keep an agent's turn from starting, or from doing its work."""

import os
import shutil
from collections.abc import Iterator

from bantou_tx.config import places
from bantou_tx.config.schema import AgentConfig, Config
from bantou_tx.doctor import disk
from bantou_tx.doctor.agent_environments import AgentEnvironment
from bantou_tx.doctor.findings import Finding, fail, ok, warn
from bantou_tx.workspace.guides import OwnDirectory
from bantou_tx.workspace.layout import Layout
from bantou_tx.workspace.problems import NotPrepared
from bantou_tx.workspace.progress import progress_of

CHECK = "agents"


def check(
    config: Config, everyone: list[AgentEnvironment], confined: set[str]
) -> Iterator[Finding]:
    layout = Layout(config)
    for agent in everyone:
        if agent.is_fallback:
            continue
        found = list(_problems(agent, agent.name in confined))
        if isinstance(agent.settings, AgentConfig):
            found += _files(config, layout, agent.env, agent.settings)
        yield from found or [
            ok(CHECK, f"{agent.name}: {_summary(config, layout, agent, confined)}")
        ]


def _summary(config: Config, layout: Layout, agent: AgentEnvironment, confined: set[str]) -> str:
    settings = agent.settings
    mode = agent.kind.permissions(settings, agent.name in confined)
    if not isinstance(settings, AgentConfig):
        return f"{agent.runtime}, {mode}, in {layout.caps}"
    cwd = layout.worktree(agent.name) if config.git_root else layout.agent_dir(agent.name)
    return f"{agent.runtime} {agent.model}, {mode}, in {cwd}"


def _problems(agent: AgentEnvironment, is_confined: bool) -> Iterator[Finding]:
    for problem in agent.kind.problems(agent.setup, is_confined):
        report = fail if problem.is_fatal and agent.is_relied_on else warn
        yield report(CHECK, f"{agent.name}: {problem.text}", problem.advice)


def _files(
    config: Config, layout: Layout, env: dict[str, str], agent: AgentConfig
) -> Iterator[Finding]:
    name, worktree = agent.name, layout.worktree(agent.name)
    if obstacle := disk.obstacle(layout.agent_dir(name)):
        yield fail(CHECK, f"{name}: {obstacle}", 'fix that, or set another "workspaceRoot"')
        return
    try:
        OwnDirectory(config, layout, name, name).read_guide()
        has_files = config.git_root and worktree.exists() and any(worktree.iterdir())
    except (NotPrepared, OSError) as error:
        yield fail(CHECK, f"{name}: {error}", "mend the file, or move it away")
        return
    if has_files and not ((worktree / ".git").exists() or progress_of(worktree)):
        yield fail(CHECK, f"{name}: {worktree} holds files but is no worktree", "move it away")
    for server, each in agent.mcp_servers.items():
        if each.command and not (
            each.command.startswith(".") or shutil.which(each.command, path=env.get("PATH"))
        ):
            text = f"{name}: {each.command}, which is the MCP server {server}, is not found"
            yield warn(CHECK, text, 'install it, or correct "mcpServers"')
    for entry in agent.share:
        if not os.path.exists(source := places.home(env) / entry):
            text = f"{name}: it shares {source}, which does not exist"
            yield warn(CHECK, text, 'create it, or take it out of "share"')
