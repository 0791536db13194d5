"""What a protocol's definition must look like, its hash, and the order of versions."""

import hashlib
import re
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from bantou_tx.errors import Refusal
from bantou_tx.peers import canonical

NAME = r"^[a-z0-9][a-z0-9._-]{0,63}\Z"
VERSION = r"^([0-9]+)\.([0-9]+)\.([0-9]+)(?:-([0-9A-Za-z.-]+))?(?:\+[0-9A-Za-z.-]+)?\Z"
MOST_BYTES = 65536

Name = Annotated[str, Meta(pattern=NAME)]
Version = Annotated[str, Meta(pattern=VERSION, max_length=1024)]
Origin = Annotated[str, Meta(min_length=1, max_length=1024)]


class Definition(Struct):
    manifest: dict[str, Any]
    doc: str
    source: Origin
    ref: Origin


class Declaration(Struct):
    name: Name
    version: Version
    hash: Annotated[str, Meta(pattern=r"^[0-9a-f]{64}\Z")]


class ProtocolRefusal(Refusal):
    """Clients match on `code`, and read the `details` that go with it."""

    def __init__(self, code: str, text: str, **details: object) -> None:
        super().__init__(text)
        self.code = code
        self.reason = code.lower()
        self.details = details


class _Manifest(Struct):
    name: str
    description: str = ""
    messages: dict[str, dict[str, Any]] = {}


class _Offer(Struct):
    name: Name
    version: Version
    definition: Definition


def hash_of(definition: Definition) -> str:
    text = canonical.dumps({"doc": definition.doc, "manifest": definition.manifest})
    return hashlib.sha256(text.encode()).hexdigest()


def check(name: str, version: str, hash: str, definition: object) -> Definition:
    offer = {"name": name, "version": version, "definition": msgspec.to_builtins(definition)}
    try:
        checked = msgspec.convert(offer, _Offer).definition
        manifest = msgspec.convert(checked.manifest, _Manifest)
    except msgspec.ValidationError as error:
        raise ProtocolRefusal("INVALID_DEFINITION", f"invalid protocol: {error}") from error
    if manifest.name != name:
        raise ProtocolRefusal("INVALID_DEFINITION", f'the manifest\'s name is not "{name}"')
    for part, text in (("manifest", canonical.dumps(checked.manifest)), ("doc", checked.doc)):
        if len(text.encode()) > MOST_BYTES:
            raise ProtocolRefusal(
                "TOO_LARGE", f"the {part} is over the limit of {MOST_BYTES} bytes"
            )
    if hash != (computed := hash_of(checked)):
        text = f"hash mismatch for {name}@{version}: sent {hash}, computed {computed}"
        raise ProtocolRefusal("HASH_MISMATCH", text)
    return checked


def precedence(version: str) -> tuple[object, ...]:
    """The order of semver: a release follows its pre-releases, and numbers precede words."""
    [(*release, pre)] = re.findall(VERSION, version)
    parts = [(0, int(part), "") if part.isdigit() else (1, 0, part) for part in pre.split(".")]
    return (*map(int, release), not pre, parts)
