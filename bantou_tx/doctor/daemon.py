"""What the workspace's daemon says of itself, or without one whether its store is there."""

from pathlib import Path

from bantou_tx.client import Client, ClientError, NoDaemon, discovery
from bantou_tx.config.schema import Config
from bantou_tx.doctor.findings import Finding, fail, ok, warn
from bantou_tx.workspace import store_marker
from bantou_tx.workspace.layout import Layout

CHECK = "daemon"
TIMEOUT_SECONDS = 15
MOST_SHOWN = 20


def check(config: Config) -> list[Finding]:
    """It blocks."""
    try:
        address = discovery.address_in(Path(config.workspace))
    except NoDaemon:
        loss = None if config.store else store_marker.loss(Layout(config))
        return [fail("store", *loss.rsplit("; ", 1))] if loss else []
    try:
        with Client(str(address), token=address.token, timeout=TIMEOUT_SECONDS) as client:
            problems = client.health_check()["problems"]
            holds = client.overview_get(limit=1)["holds"]
    except ClientError as error:
        # It may only be that this shell does not trust its certificate.
        report = warn if address.is_tls else fail
        return [report(CHECK, f"it runs, but does not say how it is: {error}", "see its log")]
    advice = "`bantou status` and `bantou inbox` tell more"
    findings = [fail(CHECK, problem, advice) for problem in problems[:MOST_SHOWN]]
    if any(hold["reason"] == "paused" for hold in holds):
        findings.append(warn(CHECK, "everyone is paused", "run `bantou resume`"))
    return findings or [ok(CHECK, "it runs, and nothing keeps work from moving")]
