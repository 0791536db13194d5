"""Deliveries in GitHub's shape and of its size."""

import hashlib
import hmac
import json
import uuid

SECRET = "It's a Secret to Everybody"


def signature(body, secret=SECRET):
    return "sha256=" + hmac.new(secret.encode(), body, hashlib.sha256).hexdigest()


def headers(body, event="issues", id=None):
    return {
        "X-GitHub-Event": event,
        "X-GitHub-Delivery": id or str(uuid.uuid4()),
        "X-Hub-Signature-256": signature(body),
    }


def issue(number, sender="octocat", **more):
    links = {f"part{n}_url": f"https://api.github.com/repos/o/r/part{n}" for n in range(100)}
    user = {"login": sender, "id": 1, **links}
    fields = {"number": number, "title": f"Bug {number} 世界", "body": "a+b & c", "user": user}
    body = {
        "action": "opened",
        "issue": {**links, **fields, "labels": [{"name": "ui"}, {"name": "bug"}], **more},
        "repository": {"full_name": "o/r", "private": True, "owner": user, **links},
        "sender": user,
    }
    return json.dumps(body).encode()
