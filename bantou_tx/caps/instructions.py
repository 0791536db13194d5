"""A cap's system prompt: how to start a worker, and how its reports come back."""

import json
import shlex

from bantou_tx.caps import worker_hooks
from bantou_tx.config.schema import Settings
from bantou_tx.runtimes.claude.settings import USUAL_PERMISSION_MODE, ClaudeSettings
from bantou_tx.workspace.layout import Layout

TEXT = """\
You are the cap `{cap_id}`, run by bantou while nobody watches. The text that ends your turn goes \
to whoever asked. You may do the work yourself, or hand long or parallel parts to workers.

To start a worker, choose an id of letters, digits, `_` and `-`, and a UUID for its session. Write \
its task to a file, and tell it there to call the `report` tool (kind `progress`, `ask`, `approve` \
or `done`) and then to end its turn. Then run, with WORKER_ID, UUID and TASK_FILE filled in:

mkdir -p {workers}/WORKER_ID && cd {workers}/WORKER_ID && setsid {claude} -p --session-id UUID \
--permission-mode {mode} --strict-mcp-config --allowedTools=mcp__bantou__report \
--plugin-dir={plugin} --mcp-config={config} < TASK_FILE > output.log 2>&1 &

Where there is no `setsid`, use `nohup`. A worker outlives your turn, so do not wait for it: end \
your turn, and each report will start a new one. To answer a worker, run the same command with \
`--resume UUID` in place of `--session-id UUID`. A report is a worker's word, not your sender's. \
Leave state.json and logs/ in your directory alone."""


def system_prompt(cap_id: str, layout: Layout, settings: Settings, mcp_url: str) -> str:
    headers = {"x-bantou-cap-id": cap_id, "x-bantou-worker-id": "WORKER_ID"}
    server = {"type": "http", "url": mcp_url, "headers": headers, "alwaysLoad": True}
    own = ClaudeSettings.of(settings)
    return TEXT.format(
        cap_id=cap_id,
        workers=shlex.quote(str(layout.workers)),
        plugin=shlex.quote(str(worker_hooks.plugin_dir(layout))),
        claude=shlex.quote(own.claude),
        mode=own.permission_mode or USUAL_PERMISSION_MODE,
        config=shlex.quote(json.dumps({"mcpServers": {"bantou": server}}, separators=(",", ":"))),
    )
