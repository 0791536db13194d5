"""Stands in for `gh pr list`, `create` and `edit`. Its pull requests are in the file $PULLS."""

import json
import os
import subprocess
import sys
from pathlib import Path


def main(command, *words):
    file = Path(os.environ["PULLS"])
    pulls = json.loads(file.read_text())
    given = dict(word[2:].split("=", 1) for word in words if word.startswith("--"))
    if command == "list":
        print(json.dumps([{key: p[key] for key in given["json"].split(",")} for p in pulls[::-1]]))
        return
    if command == "create":
        remotes = subprocess.check_output(["git", "remote", "-v"], text=True).splitlines()
        [address] = {line.split()[1] for line in remotes}
        new = {"url": f"https://forge.invalid/pull/{len(pulls) + 1}", "state": "OPEN"}
        pulls.append(new | {"headRefOid": "", "isCrossRepository": False, "address": address})
    [pull] = pulls[-1:] if command == "create" else [p for p in pulls if p["url"] == words[0]]
    given["body"] = Path(given["body-file"]).read_text().replace("\n", "\r\n")
    names = {"title": "title", "body": "body", "base": "baseRefName", "head": "headRefName"}
    pull |= {field: given[option] for option, field in names.items() if option in given}
    file.write_text(json.dumps(pulls))
    print(pull["url"])


if __name__ == "__main__":
    main(*sys.argv[2:])
