"""The log lines and error texts that bantou specifies. Programs match on their Japanese words."""

SESSION_COMMAND_RETIRED = "config の session.command は廃止。session.claude を使う"

SHUT_DOWN = "server 終了により中断"
ORPHAN_KILLED = "起動時に孤児プロセスを回収"
ORPHAN_GONE = "前回の実行が終了しないまま server が落ちた"
ORPHAN_STUCK = "孤児プロセスを止められない"
ORPHAN_UNKNOWN = "プロセス一覧を取れず孤児を判定できない"
UNREADABLE = "応答が成功として読み取れない"
TIMED_OUT = "タイムアウト ({ms}ms)"
SILENT = "タイムアウト ({why})"
CANNOT_START = "claude を起動できない: {why}"
EXIT_CODE = "終了コード {code}"

RESUME_WORKER = "resume_worker は未対応"
IS_RUNNING = "{id} は実行中"
IS_BLOCKED = "{id} は state=error のため起動しない（state.json を確認）"
STATE_NOT_JSON = "state が JSON として不正: {path} ({why})"
STATE_MISSHAPEN = "state の形が不正: {path}"
NOT_A_REPO = "cap の path は git repo でない: {path}"
GIT = {
    "failed": "git {command} 失敗: {stderr}",
    "timeout": "git {command} タイムアウト",
    "missing": "git が見つからない",
}

HEADERS_NEEDED = "x-bantou-cap-id / x-bantou-worker-id header が必要"
BAD_CAP_ID = "cap_id が不正: {id}"
BAD_WORKER_ID = "worker_id が不正: {id}"
NO_SUCH_CAP = "cap が存在しない: {id}"
NOT_ACCEPTING = "server が起動中のため受け付けられない"
REPORT_PROMPT = (
    "worker {worker} から {kind}: {text}\n\n"
    "（worker へ返す時の MCP: url={url} header x-bantou-cap-id={cap} x-bantou-worker-id={worker}。"
    "--mcp-config は resume のたびに渡す）"
)

PRESENCE = {True: "有", False: "無"}

LINES = {
    "daemon.starting": "起動",
    "orphans.swept": "孤児回収: killed={killed} failed={failed} error={error}",
    "broker.started": (
        "broker 起動: port={port} bind={bind} discovery={discovery} token={token} id={id}"
    ),
    "listener.unguarded": "{warning}",
    "mcp.started": "mcp 起動: url={url} bind={bind}",
    "peer.registered": "peer 登録: name=bantou-server id={id} broker={url}",
    "protocol.declared": "protocol 登録: {protocol} hash={hash} dir={dir}",
    "daemon.ready": "常駐開始",
    "command.received": "指示受信: type={type} from={name}({id}){details}",
    "command.ignored": "無視: from={name}({id}) text={text}",
    "command.foreign": "無視(他 protocol): from={name}({id}) protocol={protocol}",
    "claude.started": "claude 起動: kind=cap id={id} mode={mode} session={session} cwd={cwd}",
    "claude.retried": "再試行 {retry}/{most}: {error}",
    "session.lost": "session が無いので新規に切り替え: kind=cap id={id} old={session}",
    "claude.finished": (
        "claude 終了: kind=cap id={id} session={session} ok={ok} ms={ms} retries={retries}{error}"
    ),
    "report.received": "report 受信: cap_id={cap} worker_id={worker} kind={kind} text={text}",
    "reply.sent": "返信: to={to} type={type} meta={protocol}",
    "reply.reported": "返信: to={to} type={type} (report 起因) cap_id={cap}",
    "reply.failed": "返信失敗: to={to} {why}",
    "command.failed": "エラー: {type}: {why}",
    "daemon.signalled": "{signal} 受信、終了処理",
    "protocol.withdrawn": "protocol 解除",
    "mcp.stopped": "mcp 停止",
    "broker.stopped": "broker 停止",
    "daemon.stopped": "終了",
}


def open_bind(bind: str, advice: str) -> str:
    return f"警告: token 無しで {bind} に bind。Other machines are refused until you add {advice}"
