"""What a run prints."""

from collections import Counter

from crashtest.checker import Record

SHOWN = 5


def describe(lines):
    record = Record(lines)
    accepted = [record.sent[name] for name in record.accepted]
    replies = [reply for name in record.letters for reply in record.replies(name)]
    polled = [line["number"] for line in record.of("letter") if not line["rereads"]]
    prompts = record.of("prompt")
    sections = {
        "kills": Counter(line["whom"] for line in record.of("kill")),
        "faults": Counter(line["fault"] for line in record.of("fault")),
        "accepted": Counter(sent["door"] for sent in accepted),
        "quirks": Counter(line["quirk"] for line in record.of("send") if line["quirk"] != "plain"),
        "prompts": Counter(line["agent"] for line in prompts),
        "replies": Counter("ok" if reply["ok"] else reply["reason"] for reply in replies),
    }
    totals = {
        "dead letters": len(record.dead),
        "letters polled": len(set(polled)),
        "letters polled again": len(polled) - len(set(polled)),
        "recycled pids": sum(line["recycled"] for line in record.of("bystander")),
        "detached workers": len(record.of("worker")),
        "seconds": round(lines[-1]["at"] - lines[0]["at"]),
    }
    rows = [f"{title}: {each.total()} ({_listed(each)})" for title, each in sections.items()]
    return "\n".join(rows + [f"{title}: {count}" for title, count in totals.items()])


def verdict(breaches):
    rows = []
    for promise, found in breaches.items():
        rows.append(f"BROKEN  {promise} ({len(found)})" if found else f"held    {promise}")
        rows += [f"          {text}" for text in found[:SHOWN]]
    return "\n".join(rows)


def _listed(counts):
    return ", ".join(f"{name} {count}" for name, count in sorted(counts.items()))
