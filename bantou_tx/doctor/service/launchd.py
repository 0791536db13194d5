"""A launchd agent."""

import plistlib
import shlex

from bantou_tx.doctor.service.plan import Draft, ServicePlan

# launchd reads no file of variables.
WITH_VARIABLES = 'set -a; [ ! -f "$0" ] || . "$0"; exec "$@"'


def draft(plan: ServicePlan) -> Draft:
    label = f"local.{plan.name}"
    path = plan.home / "Library/LaunchAgents" / f"{label}.plist"
    log = plan.home / "Library/Logs" / f"{plan.name}.log"
    agent = {
        "Label": label,
        "ProgramArguments": ["/bin/sh", "-c", WITH_VARIABLES, str(plan.env_file), *plan.argv],
        "WorkingDirectory": str(plan.cwd),
        "EnvironmentVariables": plan.env,
        "RunAtLoad": True,
        "KeepAlive": {"SuccessfulExit": False},
        "ThrottleInterval": 30,
        "ExitTimeOut": 15,
        # The workers that caps have detached must outlive the daemon.
        "AbandonProcessGroup": True,
        "StandardOutPath": str(log),
        "StandardErrorPath": str(log),
    }
    domain = "gui/$(id -u)"
    commands = {
        "start": [f"launchctl bootstrap {domain} {shlex.quote(str(path))}"],
        "follow its log": [f"tail -f {shlex.quote(str(log))}"],
        "reload its config": [f"launchctl kill HUP {domain}/{label}"],
        "stop": [f"launchctl bootout {domain}/{label}"],
    }
    return Draft(path, plistlib.dumps(agent, sort_keys=False).decode(), commands, log)
