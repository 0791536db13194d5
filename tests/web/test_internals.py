"""Only web/channel.py may use a library's internals, and only those that are named here."""

import ast
import inspect
import re
from importlib import import_module
from pathlib import Path

from twisted.internet.abstract import FileDescriptor
from twisted.trial.unittest import SynchronousTestCase
from twisted.web import http, server

import bantou_tx

PACKAGE = Path(bantou_tx.__file__).parent
CHANNEL = PACKAGE / "web/channel.py"

INTERNALS = {
    http.HTTPChannel: [
        "_buffer",
        "_command",
        "_path",
        "_receivedHeaderCount",
        "_receivedHeaderSize",
        "_respondToBadRequestAndDisconnect",
        # These have no underscore, but they are the parser's own steps and state.
        "allContentReceived",
        "allHeadersReceived",
        "headerReceived",
        "length",
        "paused",
        "requestDone",
        "requests",
    ],
    server.Request: ["_disconnected", "handleContentChunk", "processingFailed"],
    FileDescriptor: ["bufferSize"],
}
# The standard library documents these, underscore and all.
PUBLIC = {"_asdict", "_exit", "_fields", "_make", "_replace", "_thread"}
# txaio serves one framework in a process, and that is Twisted here.
NOT_IMPORTED = PACKAGE / "client/asyncio.py"


def is_private(name):
    return name.startswith("_") and not name.endswith("__") and name not in PUBLIC


def library_names(cls):
    """What the classes of other packages that `cls` derives from define or assign."""
    names = set()
    for base in cls.__mro__:
        if not base.__module__.startswith("bantou_tx"):
            names |= set(vars(base))
            if base.__module__.startswith(("twisted", "autobahn", "klein", "treq")):
                names |= set(re.findall(r"self\.(\w+)(?:: .*)? = ", inspect.getsource(base)))
    return names


def defined_in(tree):
    for node in ast.walk(tree):
        match node:
            case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
                yield name
            case ast.Name(name, ast.Store()) | ast.Attribute(ast.Name("self"), name, ast.Store()):
                yield name


def attributes_in(tree):
    return {node.attr for node in ast.walk(tree) if isinstance(node, ast.Attribute)}


def imported_in(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                parts = f"{getattr(node, 'module', '')}.{alias.name}".strip(".").split(".")
                yield from parts if parts[0] != "bantou_tx" else ()


def inherited_in(path, tree):
    for node in tree.body:
        if isinstance(node, ast.ClassDef) and node.bases and path != NOT_IMPORTED:
            module = ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts)
            cls = getattr(import_module(module), node.name)
            yield from (attributes_in(node) | set(defined_in(node))) & library_names(cls)


def private_uses():
    """By file, the private names of other packages that it imports, reads or overrides."""
    trees = {path: ast.parse(path.read_text()) for path in PACKAGE.rglob("*.py")}
    ours = {name for path in trees if path != CHANNEL for name in defined_in(trees[path])}
    found = {}
    for path, tree in trees.items():
        unknown = attributes_in(tree) - ours - set(defined_in(tree))
        names = {*unknown, *imported_in(tree), *inherited_in(path, tree)}
        if private := set(filter(is_private, names)):
            found[path] = private
    return found


class InternalsTests(SynchronousTestCase):
    def test_twisted_still_has_each_internal_that_the_channel_uses(self):
        for cls, names in INTERNALS.items():
            gone = set(names) - library_names(cls)
            self.assertFalse(gone, f"{cls.__name__} has lost {gone}: mend web/channel.py")

    def test_only_the_channel_uses_private_names_of_a_library_and_each_is_listed(self):
        listed = {name for names in INTERNALS.values() for name in names if is_private(name)}
        self.assertEqual(
            private_uses(),
            {CHANNEL: listed, PACKAGE / "processes/launcher.py": {"_signal", "_socket"}},
        )
