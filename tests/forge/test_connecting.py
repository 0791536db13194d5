"""No request leaves this machine: connecting makes none, and the servers are the tests' own."""

import json

import msgspec
from twisted.internet import reactor
from twisted.trial.unittest import TestCase
from twisted.web.resource import Resource
from twisted.web.server import NOT_DONE_YET, Site

from bantou_tx.config import syntax
from bantou_tx.config.live import LiveConfig
from bantou_tx.config.schema import Config, ForgeConfig
from bantou_tx.forge.api import location, remote, tokens
from bantou_tx.forge.api.connecting import connect
from bantou_tx.forge.api.contract import Unavailable
from bantou_tx.forge.api.location import Location
from tests.forge.contract import FETCHED, connected
from tests.support.git import git, new_repo
from tests.support.runner import new_git, new_runner
from tests.support.store import scratch
from tests.support.waiting import eventually

TOKEN = "made-up-forge-token"
GITHUB = Location("https://github.com", "ann/app")
OWN = Location("https://git.example.invalid", "ann/app")


def live(forge, env):
    return LiveConfig(msgspec.convert({"forge": forge}, Config), env)


class LocationTests(TestCase):
    def test_every_form_of_a_remote_is_read(self):
        for address, expected in {
            "https://github.com/ann/app": GITHUB,
            "http://ann:p@ss@www.GitHub.com/ann/app.git/": GITHUB,
            "git@github.com:ann/app.git": GITHUB,
            "ssh://git@ssh.github.com:443/ann/app.git": GITHUB,
            "git.example.invalid:/ann/app": OWN,
            "ssh://git@git.example.invalid:2222/ann/app": OWN,
            "http://host:3000/a/b/ann/app.js.git": Location("http://host:3000/a/b", "ann/app.js"),
            "https://[::1]:3000/ann/app": Location("https://[::1]:3000", "ann/app"),
            "https://git.example.invalid/app.git": None,
            "https://host:3000/app": None,
            "file:///srv/ann/app.git": None,
            "/srv/ann/app.git": None,
            "../ann/app": None,
        }.items():
            self.assertEqual(location.parsed(address), expected, address)

    async def test_the_remote_is_that_of_the_base_or_origin_or_the_only_one(self):
        repo = new_repo(self)

        async def found(base=None, **keys):
            try:
                return await location.find(new_git(self, repo), ForgeConfig("gitea", **keys), base)
            except Unavailable as error:
                return str(error)

        self.assertIn("no remote", await found())
        self.assertEqual(await found(url="https://a:b@git.example.invalid/", repo="ann/app"), OWN)
        git(repo, "config", "url.git@git.example.invalid:.insteadOf", "own:")
        git(repo, "remote", "add", "upstream", "own:ann/app")
        self.assertEqual(await found(), OWN)
        git(repo, "remote", "add", "backup", "/srv/app")
        self.assertIn("none is origin", await found())
        self.assertIn("set forge.url and forge.repo", await found("backup/main"))
        git(repo, "config", "url.git@work:.insteadOf", "https://github.com/")
        git(repo, "remote", "add", "origin", "https://github.com/ann/app")
        self.assertEqual((await found("main"), await found("upstream/main")), (GITHUB, OWN))
        self.assertEqual(await found(url=OWN.url), OWN)
        self.assertEqual(await found(repo="bob/lib"), (GITHUB.url, "bob/lib"))


class TokenTests(TestCase):
    def setUp(self):
        self.bin = scratch(self)
        self.runner = new_runner(self)

    def log_in(self, host, token):
        """As the real gh does, this one prefers a variable."""
        script = f'[ "$*" = "auth token --hostname {host}" ] && echo "${{GH_TOKEN:-{token}}}"'
        (self.bin / "gh").write_text(f"#!/bin/sh\n{script}\n")
        (self.bin / "gh").chmod(0o755)

    async def token(self, place, kind="github", token="", **env):
        config = live({"kind": kind, "token": token}, {"PATH": str(self.bin), **env})
        try:
            return await tokens.find(self.runner, config, config.current.forge, place)
        except Unavailable as error:
            self.assertNotIn("made-up", str(error))
            return str(error)

    async def test_the_config_comes_first_then_the_environment_then_gh(self):
        self.assertIn("gh auth login --hostname github.com", await self.token(GITHUB))
        self.log_in("github.com", "c")
        self.assertEqual(await self.token(GITHUB), "c")
        self.assertEqual(await self.token(GITHUB, GITHUB_TOKEN="b"), "b")
        self.assertEqual(await self.token(GITHUB, GITHUB_TOKEN="b", GH_TOKEN="a"), "a")
        self.assertEqual(await self.token(GITHUB, token="own\n", GH_TOKEN="a"), "own")
        self.assertIn("copy it again", await self.token(GITHUB, token="made-up\ntoken"))

    async def test_a_token_goes_only_to_its_own_forge(self):
        theirs = {"GH_TOKEN": "ghp_made-up", "GITHUB_TOKEN": "made-up"}
        self.assertIn("GH_ENTERPRISE_TOKEN", await self.token(OWN, **theirs))
        self.assertIn("no token", await self.token(GITHUB, GH_ENTERPRISE_TOKEN="made-up"))
        self.assertEqual(await self.token(OWN, GH_ENTERPRISE_TOKEN="a", **theirs), "a")
        self.assertEqual(await self.token(Location("https://a.ghe.com", "a/b"), GH_TOKEN="a"), "a")
        self.log_in(OWN.host, "b")
        self.assertEqual(await self.token(OWN, **theirs), "b")
        self.assertIn("GH_TOKEN is one for GitHub", await self.token(OWN, "gitea", **theirs))
        self.assertEqual(await self.token(OWN, "forgejo", GH_TOKEN="a"), "a")

    async def test_a_new_token_from_gh_is_masked(self):
        forge = {"kind": "github", "url": OWN.url, "repo": OWN.repo}
        config = live(forge, {"PATH": str(self.bin)})
        for token in (TOKEN, "made-up-later-token"):
            self.log_in(OWN.host, token)
            await connect(reactor, reactor, config, new_git(self))
            said = f"{token} {remote.basic_login(token)}"
            self.assertEqual(config.mask(said.encode()), b"[hidden] [hidden]")

    def test_children_lose_the_tokens_only_where_there_is_a_forge(self):
        env = {"GH_TOKEN": "a", "GITHUB_ENTERPRISE_TOKEN": "b", "MINE": TOKEN, "EDITOR": "ed"}
        text = json.dumps({"forge": {"kind": "gitea", "token": "${MINE}"}})
        config = live(syntax.parse(text.encode(), env)["forge"], env)
        self.assertEqual(config.child_env, {"EDITOR": "ed"})
        self.assertEqual(live(None, env).child_env, env)


class Answering(Resource):
    isLeaf = True

    def __init__(self):
        self.status = None
        """With None, it never answers."""
        self.paths = []

    def render(self, request):
        self.paths.append(request.path)
        if self.status is None:
            return NOT_DONE_YET
        request.setResponseCode(self.status)
        request.setHeader("Location", "/elsewhere/app.git/info/refs?service=git-upload-pack")
        return b""


class RemoteTests(TestCase):
    async def remote_at(self, port):
        self.repo = new_repo(self)
        forge = {"kind": "gitea", "url": f"http://127.0.0.1:{port}", "repo": "a/b", "token": TOKEN}
        return (await connected(self, self.repo, forge)).remote

    async def test_a_stall_an_error_and_a_redirect_are_outages(self):
        server = Answering()
        port = reactor.listenTCP(0, Site(server, timeout=None), interface="127.0.0.1")
        self.addCleanup(port.stopListening)
        self.addCleanup(eventually, lambda: not any(map(is_of(port), reactor.getReaders())))
        patient = await self.remote_at(port.getHost().port)
        head = git(self.repo, "rev-parse", "HEAD")
        for server.status in (503, 403, 404, 302):
            for call in (patient.fetch("refs/heads/main", FETCHED), patient.push(head, "main")):
                with self.assertRaises(Unavailable):
                    await call
        self.assertEqual(set(server.paths), {b"/a/b.git/info/refs"})

        server.status = None
        self.patch(remote, "STALL_SECONDS", 1)
        with self.assertRaisesRegex(Unavailable, "too slow"):
            await (await self.remote_at(port.getHost().port)).reach()
        await port.stopListening()
        with self.assertRaisesRegex(Unavailable, "connect"):
            await patient.reach()


def is_of(port):
    return lambda reader: getattr(reader, "server", None) is port
