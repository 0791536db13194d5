"""A systemd user unit."""

import os
import re
from pathlib import Path

from bantou_tx.concurrency.blocking import block_on
from bantou_tx.doctor.service.plan import Draft, ServicePlan
from bantou_tx.processes.runner import blocking_runner
from bantou_tx.times import MINUTE

UNIT = """\
[Unit]
Description={name}: keeps coding agents working
StartLimitIntervalSec=0

[Service]
ExecStart={command}
ExecReload=/bin/sh -c "kill -HUP ${{MAINPID}}"
WorkingDirectory={cwd}
{variables}
# Keys and tokens go in this file.
EnvironmentFile=-{env_file}
# The daemon ends its own children. The workers that caps have detached must outlive it.
KillMode=process
OOMPolicy=continue
TimeoutStopSec=15
Restart=on-failure
{restarts}

[Install]
WantedBy=default.target
"""
BACKING_OFF = "RestartSec=5\nRestartSteps=6\nRestartMaxDelaySec=300"
BACKS_OFF_SINCE = 254
STEADY = f"# systemd backs off only since version {BACKS_OFF_SINCE}.\nRestartSec=30"


def draft(plan: ServicePlan) -> Draft:
    program, *arguments = plan.argv
    # systemd takes no such character in the name of the program itself.
    argv = ["/usr/bin/env", program] if re.search(r"[\"'\\$]", program) else [program]
    text = UNIT.format(
        name=plan.name,
        command=" ".join(_word(word.replace("$", "$$")) for word in (*argv, *arguments)),
        # The slash keeps a last space or backslash from being lost.
        cwd=f"{plan.cwd}/".replace("%", "%%"),
        variables="\n".join(f"Environment={_word(f'{k}={v}')}" for k, v in plan.env.items()),
        env_file=re.sub(r"[\\*?\[]", r"\\\g<0>", str(plan.env_file)).replace("%", "%%"),
        restarts=STEADY if _version() < BACKS_OFF_SINCE else BACKING_OFF,
    )
    systemctl = "systemctl --user"
    commands = {
        "start": [f"{systemctl} daemon-reload", f"{systemctl} enable --now {plan.name}"],
        "keep it running while you are logged out": ["loginctl enable-linger"],
        "follow its log": [f"journalctl --user -fu {plan.name}"],
        "reload its config": [f"{systemctl} reload {plan.name}"],
        "restart": [f"{systemctl} restart {plan.name}"],
        "stop": [f"{systemctl} stop {plan.name}"],
    }
    return Draft(plan.settings / "systemd/user" / f"{plan.name}.service", text, commands)


def _word(text: str) -> str:
    escaped = re.sub(r'["\\]', r"\\\g<0>", text).replace("%", "%%")
    return escaped if re.fullmatch(r"[\w./=:-]+", text, re.ASCII) else f'"{escaped}"'


def _version() -> int:
    """A unit for another machine is written for a recent one."""
    with blocking_runner() as runner:
        done = block_on(runner.run(["systemctl", "--version"], Path("/"), os.environ, MINUTE))
    return int(found[0]) if (found := re.search(r"\d+", done.stdout)) else BACKS_OFF_SINCE
