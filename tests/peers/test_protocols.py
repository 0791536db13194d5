from twisted.trial.unittest import TestCase

from bantou_tx.errors import Missing
from bantou_tx.peers import canonical, protocols, roster
from bantou_tx.peers.definitions import Definition, ProtocolRefusal, hash_of
from tests.peers.peers import PeersTestCase


def definition(name="echo", doc="", **manifest):
    return Definition({"name": name, **manifest}, doc, "file:/srv/echo", "local")


class HashTests(TestCase):
    def test_it_matches_a_hash_made_by_the_original_broker(self):
        echo = definition(
            doc="# echo\n",
            version="1.0.0",
            description="Echo é ✓",
            messages={"say": {"type": "object", "required": ["text"]}},
        )
        self.assertEqual(
            hash_of(echo), "d5e86fda7c7bc5151f8dffba05a5087e6d597ea9c073dd8077f1785c13d1031f"
        )

    def test_numbers_are_written_as_javascript_writes_them(self):
        for number, text in [
            (1.0, "1"),
            (-0.0, "0"),
            (100, "100"),
            (-1.5, "-1.5"),
            (1e-6, "0.000001"),
            (1.5e-7, "1.5e-7"),
            (1e20, "100000000000000000000"),
            (1e21, "1e+21"),
            (2**53 + 1, "9007199254740992"),
            (2**64, "18446744073709552000"),
            (10**400, "null"),
            (True, "true"),
        ]:
            self.assertEqual(canonical.dumps(number), text)

    def test_keys_are_sorted_by_utf16_unit_at_every_depth(self):
        value = [{"\uffff": None, "😀": {"b": 1, "B": 2}}]
        self.assertEqual(canonical.dumps(value), '[{"😀":{"B":2,"b":1},"\uffff":null}]')

    def test_only_quotes_backslashes_and_controls_are_escaped(self):
        text = canonical.dumps('"\\/\b\n\x1f\x7f\u2028é')
        self.assertEqual(text, '"\\"\\\\/\\b\\n\\u001f\x7f\u2028é"')


class RegistryTests(PeersTestCase):
    def setUp(self):
        super().setUp()
        self.alice, self.bob = self.join("alice"), self.join("")

    def declare(self, peer_id, version="1.0.0", name="echo", **parts):
        offered = definition(name, **parts)
        self.do(protocols.declare, peer_id, name, version, hash_of(offered), offered)

    def find(self, version=None):
        found, servers = self.do(protocols.find, "echo", version)
        return found.version, servers

    def refusal(self, function, *args, **kwargs):
        return self.assertRaises(ProtocolRefusal, function, *args, **kwargs)

    def test_an_unknown_peer_declares_nothing(self):
        self.assertRaises(Missing, self.declare, "nobody")

    def test_a_malformed_definition_is_refused(self):
        good = {"manifest": {"name": "echo"}, "doc": "", "source": "s", "ref": "r"}
        for name, version, offered in [
            ("Echo", "1.0.0", good),
            ("other", "1.0.0", good),
            ("echo", "1.0", good),
            ("echo", "1.0.0\n", good),
            ("echo", "1.0.0", None),
            ("echo", "1.0.0", good | {"doc": None}),
            ("echo", "1.0.0", good | {"source": ""}),
            ("echo", "1.0.0", good | {"ref": "r" * 1025}),
            ("echo", "1.0.0", good | {"manifest": {"name": "echo", "description": 1}}),
            ("echo", "1.0.0", good | {"manifest": {"name": "echo", "messages": {"say": []}}}),
        ]:
            refusal = self.refusal(self.do, protocols.declare, self.bob, name, version, "", offered)
            self.assertEqual(refusal.code, "INVALID_DEFINITION", (name, version, offered))
        refusal = self.refusal(self.do, protocols.declare, self.bob, "echo", "1.0.0", "", good)
        self.assertEqual(refusal.code, "HASH_MISMATCH")

    def test_the_size_limit_counts_bytes(self):
        self.declare(self.alice, doc="x" * 65536)
        self.assertEqual(self.refusal(self.declare, self.bob, doc="é" * 32769).code, "TOO_LARGE")
        self.assertEqual(self.refusal(self.declare, self.bob, more="x" * 65536).code, "TOO_LARGE")

    def test_a_version_is_held_until_its_servers_fall_silent(self):
        self.declare(self.alice)
        self.declare(self.bob)
        self.clock.advance(30)
        carol = self.join("carol")
        refusal = self.refusal(self.declare, carol, doc="other")
        self.assertEqual(refusal.code, "PROTOCOL_CONFLICT")
        self.assertEqual(refusal.details["servers"], ["alice@desk", f"{self.bob}@desk"])
        self.clock.advance(30)
        self.assertEqual(self.refusal(self.find).code, "PROTOCOL_NOT_FOUND")
        self.declare(carol, doc="other")
        self.assertEqual(self.find(), ("1.0.0", 1))

    def test_a_definition_goes_with_its_last_server(self):
        for peer_id in (self.alice, self.alice, self.bob):
            self.declare(peer_id)
        self.assertEqual(self.find(), ("1.0.0", 2))
        self.assertEqual(self.do(protocols.withdraw, self.alice, "echo"), 1)
        self.assertEqual(self.find(), ("1.0.0", 1))
        self.do(roster.remove, self.bob)
        self.assertEqual(self.refusal(self.find).details, {"versions": []})

    def test_a_new_version_replaces_the_peers_old_one(self):
        self.declare(self.alice, "2.0.0")
        self.declare(self.alice, "1.0.0")
        self.assertEqual(self.refusal(self.find, "2.0.0").details, {"versions": ["1.0.0"]})

    def test_the_highest_version_is_the_default(self):
        rising = ["1.9.0", "1.10.0-2", "1.10.0-10", "1.10.0-rc", "1.10.0-rc.1", "1.10.0+build"]
        for version in reversed(rising):
            self.declare(self.join("server"), version)
        self.assertEqual(self.find(), (rising[-1], 1))
        self.assertEqual(self.refusal(self.find, "9.9.9").details, {"versions": rising})

    def test_a_full_registry_still_takes_a_held_definition_or_a_replacement(self):
        self.patch(protocols, "MOST_DEFINITIONS", 1)
        self.declare(self.alice)
        self.assertEqual(self.refusal(self.declare, self.bob, name="other").code, "LIMIT")
        self.declare(self.alice, "2.0.0")
        self.declare(self.bob, "2.0.0")
        self.assertEqual(self.find(), ("2.0.0", 2))

    def test_claims_only_add_what_fits(self):
        self.declare(self.alice)
        claims = [
            "nonsense",
            {"name": "BAD", "version": "1", "hash": "x"},
            {"name": "echo", "version": "1.0.0", "hash": "a" * 64},
            {"name": "other", "version": "2.0.0", "hash": "a" * 64},
            {"name": "other", "version": "3.0.0", "hash": "a" * 64},
        ]
        self.do(protocols.adopt, self.bob, claims)
        self.assertEqual([d.name for d in self.do(protocols.declared_by, self.bob)], ["other"])
        self.assertEqual(self.do(protocols.undefined, self.bob), ["other@2.0.0"])
