"""Judges a run from the witnesses' record alone. It imports nothing of the daemon or the run."""

import itertools
from collections import defaultdict

OUT_OF_TURN = "steer"


class Record:
    def __init__(self, lines):
        self.lines = lines
        self.sent = {name: line for line in self.of("send") for name in line["names"]}
        self.accepted = set(self.names("receipt"))
        self.worked = set(self.names("work"))
        self.ordered = self.accepted - set(self.names("unordered"))
        self.dead = set(self.names("dead"))
        self.letters = defaultdict(dict)
        """By the name that they carry or answer, and then by the broker's number."""
        for line in self.of("letter"):
            self.letters[line["name"]].setdefault(line["number"], line)

    def of(self, *kinds):
        return [line for line in self.lines if line["saw"] in kinds]

    def names(self, *kinds):
        return [name for line in self.of(*kinds) for name in line["names"]]

    def replies(self, name):
        return [line["reply"] for line in self.letters.get(name, {}).values() if "reply" in line]

    def in_lanes(self, names):
        """Those that one sender sent to one recipient, each after the receipt for the last."""
        lanes = defaultdict(list)
        for name in names:
            if name in self.ordered and (sent := self.sent[name])["door"] != OUT_OF_TURN:
                lanes[sent["door"], sent["to"]].append(int(name.rpartition("-")[2]))
        return lanes


def nothing_is_lost(record):
    for name in sorted(record.accepted):
        sent = record.sent[name]
        if sent["outcome"] == "work":
            if name not in record.worked and name not in record.dead:
                yield f"{name} to {sent['to']} was neither worked on nor a dead letter"
        elif name not in record.letters:
            yield f"{name} to {sent['to']} led to no {sent['outcome']}"


def nothing_is_made_up(record):
    for line in record.of("prompt", "fetch"):
        for name in line["names"]:
            if record.sent.get(name, {}).get("to") != line["agent"]:
                yield f"{line['agent']} was given {name}, which was not sent to it"
    for name in record.letters:
        if name not in record.sent:
            yield f"a peer got {name!r}, which nobody sent"
        for reply in record.replies(name):
            if reply["ok"] and (reply["result_text"] != name or name not in record.worked):
                yield f"{name} was answered with {reply['result_text']!r}, which is not its result"


def order_holds(record):
    for names in (record.names("prompt", "fetch"), record.letters):
        for (door, to), numbers in record.in_lanes(dict.fromkeys(names)).items():
            for earlier, later in itertools.pairwise(numbers):
                if later < earlier:
                    yield f"{door}-{earlier} overtook {door}-{later} on the way to {to}"
    oldest = {}
    for line in record.of("prompt"):
        for (door, to), numbers in record.in_lanes(line["names"]).items():
            if numbers[0] < oldest.get((door, to), 0):
                yield f"{to} went back to {door}-{numbers[0]} after {door}-{oldest[door, to]}"
            oldest[door, to] = numbers[0]


def no_reply_comes_twice(record):
    for name, copies in record.letters.items():
        if len(copies) > 1:
            yield f"{name} came as the messages {list(copies)}"
    polled = set()
    for line in record.of("letter", "start"):
        if line["saw"] == "start":
            polled.clear()
        elif not line["rereads"]:
            if (line["to"], line["number"]) in polled:
                yield f"{line['peer']} polled {line['name']} twice from one daemon"
            polled.add((line["to"], line["number"]))


def an_agent_is_told_of_a_repeat(record):
    seen = set()
    for line in record.of("prompt", "fetch"):
        names = line["names"]
        if len(set(names)) < len(names):
            yield f"{line['agent']} was given two copies at once: {names}"
        if line["saw"] == "prompt" and not line["told"] and (again := seen.intersection(names)):
            yield f"{line['agent']} was given {min(again)} again without a note"
        seen.update(names)


def every_agent_recovers(record):
    for name, sent in record.sent.items():
        if sent["quirk"] == "probe" and sent["outcome"] != "letter":
            replies = record.replies(name)
            if name not in record.worked or not all(reply["ok"] for reply in replies):
                yield f"{sent['to']} failed {name} although nothing was wrong any more: {replies}"
    for line in record.of("mishap"):
        yield line["text"]


def no_process_is_left(record):
    for line in record.of("census"):
        for command in line["strays"]:
            yield f"{line['when']}, and this still runs: {command}"


def bystanders_and_workers_live(record):
    for line in record.of("bystander"):
        if not line["lives"]:
            yield f"the bystander with the pid {line['pid']} was ended"
    detached = set()
    for line in record.of("worker", "workers"):
        if line["saw"] == "worker":
            detached.add(line["pid"])
        else:
            yield from (f"the worker {pid} was ended" for pid in detached - set(line["pids"]))
            detached.clear()


def no_receipt_comes_before_its_fsync(record):
    asked, written, synced, answered = {}, defaultdict(set), set(), set()
    for line in record.of("call"):
        match line["call"]:
            case "request" if line["names"]:
                asked[line["file"]] = set(line["names"])
            case "write":
                written[line["file"]].update(line["names"])
            case "sync":
                synced |= written.pop(line["file"], set())
            case "answer":
                names = asked.pop(line["file"], set()) & record.accepted
                yield from (f"{name} had its receipt before its fsync" for name in names - synced)
                answered |= names
    for name, sent in record.sent.items():
        if sent["quirk"] == "traced" and name not in answered:
            yield f"the trace shows no receipt for {name}"


def the_store_is_whole(record):
    [line] = record.of("store")
    yield from (finding for finding in line["findings"] if finding != "ok")


PROMISES = (
    no_receipt_comes_before_its_fsync,
    nothing_is_lost,
    nothing_is_made_up,
    order_holds,
    no_reply_comes_twice,
    an_agent_is_told_of_a_repeat,
    every_agent_recovers,
    no_process_is_left,
    bystanders_and_workers_live,
    the_store_is_whole,
)


def check(lines):
    """The breaches of each promise."""
    record = Record(lines)
    return {promise.__name__.replace("_", " "): list(promise(record)) for promise in PROMISES}
