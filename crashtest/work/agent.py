"""A scripted claude that does tasks and reviews with real git, as its prompts tell it to.

A task's title holds its quirks. Each attempt at it adds a file that nothing changes afterwards, and
whose text is its name, so the name says wherever that work has got to.
"""

import os
import re
import sys
from contextlib import suppress
from pathlib import Path

from crashtest.child import Claude
from crashtest.work.common import Refused, git, resolve, rpc

QUIRKS = ("shares", "fails", "stops", "rejected", "more")
RECORD = "WORK_RECORD"


def call(method, **params):
    return rpc(os.environ["WANMAN_URL"], method, **params)


def is_first(what):
    with suppress(FileExistsError):
        Path(os.environ[RECORD], "once", what).touch(exist_ok=False)
        return True
    return False


class Agent(Claude):
    def __init__(self):
        self.name, self.here = os.environ["WANMAN_AGENT_NAME"], Path.cwd()
        self.is_busy = self.lingers = False

    def take_turn(self, prompt):
        with suppress(Refused):
            for capsule in re.findall(r"bantou capsule approve (\w{8})", prompt):
                self.review(call("capsule.get", id=capsule))
            returned = re.findall(r"Capsule (\w{8}) is sent back", prompt)
            ids = re.findall(r'(?:"taskId":"|This turn is about task )(\w{8})', prompt)
            ids += [call("capsule.get", id=each)["taskId"][:8] for each in returned]
            for task in dict.fromkeys(ids):
                self.work(call("task.get", id=task), prompt)
        self.end("completed", "done")

    def review(self, capsule):
        (self.here / "review-notes").write_text(capsule["id"])
        objects = "rejected" in capsule["goal"] and is_first(f"{capsule['taskId']}-rejected")
        verdict = "reject" if objects else "approve"
        call("capsule.review", id=capsule["id"], verdict=verdict, comment="Add to it")

    def work(self, task, prompt):
        number, *quirks = task["title"].split()

        def has(quirk):
            return quirk in quirks and is_first(f"{number}-{quirk}")

        resolve(self.here)
        self.merge(prompt)
        self.add_file(number)
        for bad in self.here.glob("BAD*"):
            bad.unlink()
        if has("fails"):
            (self.here / f"BAD{number}").touch()
        if has("shares"):
            with open(self.here / "shared", "a") as shared:
                shared.write(f"{number}\n")
        if has("stops"):
            return
        git(self.here, "add", "--all")
        git(self.here, "commit", "-m", number)
        try:
            self.submit(task)
        except Refused as refusal:
            self.merge(str(refusal))
            self.submit(task)
        if has("more"):
            self.add_file(number)

    def add_file(self, number):
        name = f"{number}.{os.urandom(4).hex()}"
        (self.here / name).write_text(name)
        Path(os.environ[RECORD], "written", name).touch()

    def merge(self, text):
        if found := re.search(r"`git merge ([\w-]+)`", text):
            git(self.here, "merge", "--no-edit", found[1], check=False)
            resolve(self.here)

    def submit(self, task):
        """Some tasks go by the steps that wanman's agents know, which any version takes."""
        try:
            if "by-capsule" not in task["title"]:
                return call("capsule.submit")
        except Refused as refusal:
            if "Unknown method" not in str(refusal):
                raise
        mine = [c for c in call("capsule.mine")["capsules"] if c.get("taskId") == task["id"]]
        number = task["title"].split()[0]
        # Each spells "any file" in its own way, since no two may reserve the same path.
        capsule = (mine and mine[0]) or call(
            "capsule.create",
            goal=task["title"],
            acceptance="It is there",
            taskId=task["id"],
            ownerAgent=self.name,
            branch=f"bantou/{self.name}",
            baseCommit="HEAD",
            allowedPaths=["*" * int(number[1:])],
        )
        return call("capsule.update", id=capsule["id"], status="in_review")


if __name__ == "__main__" and sys.argv[1] == "-p":
    Agent().serve()
