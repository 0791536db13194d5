"""The end of the log of a job of GitHub Actions."""

import re

from bantou_tx.forge.api.rest import USER_AGENT, header
from bantou_tx.processes.spawning import plain
from bantou_tx.web.outgoing import HttpAnswer, HttpClient, RequestFailed

FETCHED_BYTES = 1 << 20
"""Enough to reach back past the steps that follow a failure."""
MOST_LINES = 200
MOST_CHARACTERS = 16_000

_TIMESTAMP = re.compile(r"^\ufeff?\d{4}-\d\d-\d\dT[\d:.]+Z ?")
_GROUP_MARK = re.compile(r"^##\[(end)?group\]")


async def read_end(client: HttpClient, url: str) -> str:
    """`url` is signed, and on another host, which must not get the token."""

    async def read_from(start: int) -> HttpAnswer:
        headers = {"User-Agent": USER_AGENT, "Range": f"bytes={start}-{start + FETCHED_BYTES - 1}"}
        return await client.request("GET", url, headers, b"")

    try:
        # Azure, which has the logs, knows no range that counts from the end.
        answer = await read_from(0)
        size = header(answer, "Content-Range").rpartition("/")[2]
        if size.isdecimal() and int(size) > FETCHED_BYTES:
            answer = await read_from(int(size) - FETCHED_BYTES)
    except RequestFailed:
        return ""
    if answer.status not in (200, 206):
        return ""
    return up_to_failure(plain(answer.body[-FETCHED_BYTES:]))


def up_to_failure(log: str) -> str:
    clean_up = log.find("Z Post job cleanup.")
    steps = log[: log.rfind("\n", 0, clean_up) + 1] if clean_up >= 0 else log
    # A step of the clean-up may be the only one that failed.
    for part in (steps, log):
        if (error := part.rfind("##[error]")) >= 0:
            steps = part[:error] + part[error:].partition("\n")[0]
            break
    lines = [
        _GROUP_MARK.sub("", _TIMESTAMP.sub("", line)).rstrip()
        for line in steps[-4 * MOST_CHARACTERS :].splitlines()[-MOST_LINES:]
    ]
    return "\n".join(lines).strip("\n")[-MOST_CHARACTERS:]
