import json

from tests.config.files import ConfigTestCase, agent, team

TEXT = '{\n  "workspace": "/作業",\n  "goal": "see http://a/*b*/,]"\n}\n'


class AsPeopleSaveIt(ConfigTestCase):
    def test_encodings_line_ends_comments_and_trailing_commas_change_nothing(self):
        plain = self.load(TEXT).config
        self.assertEqual(plain.goal, "see http://a/*b*/,]")
        commented = TEXT.replace("{", "{ // it's \"mine\n/* a\n b */").replace('"\n}', '", //\n}')
        for content in (
            TEXT.encode("utf-8-sig"),
            TEXT.encode("utf-16"),
            TEXT.replace("\n", "\r\n"),
            commented,
            commented.replace("\n", "\r"),
        ):
            self.assertEqual(self.load(content).config, plain)

    def test_what_cannot_be_read_names_the_cause_and_the_line(self):
        cases = {
            "line 2: not UTF-8": TEXT.encode("shift_jis"),
            'line 3, column 3: "workspace" is set twice': TEXT.replace("goal", "workspace"),
            "line 3, column 3: Expecting ','": TEXT.replace('",\n', '" // no comma\n'),
            "write \" in place of '": TEXT.replace('"', "'"),
            "U+3000": TEXT.replace("  ", "\u3000"),
            "line 2, column 21: the string is not closed": TEXT.replace('業"', "業"),
            "remove the ``` lines": f"```json\n{TEXT}\n```",
            "but the file ends": TEXT[:-2],
            "the file is empty": "",
            "one JSON object": "[]",
            "deeper than 32": "[" * 100_000,
            "4 MiB at most": TEXT + " " * 5_000_000,
        }
        for expected, content in cases.items():
            self.assertIn(expected, self.refusal(content))

    def test_a_whole_number_may_have_an_exponent(self):
        config = self.load('{"workspace": "/w", "session": {"timeoutMs": 1.8e6}}').config
        self.assertEqual(config.session.timeout_ms, 1_800_000)


class Variables(ConfigTestCase):
    def test_a_value_stays_a_value(self):
        value = 'a", "headless": true, "x": "\\n ${GOAL}'
        config = self.load(team(agent(apiKey="${UNSET}"), goal="${GOAL}!"), GOAL=value).config
        self.assertEqual((config.goal, config.headless), (f"{value}!", False))
        self.assertEqual(config.agents[0].api_key, "")

    def test_a_secret_is_filled_in_without_a_team_too(self):
        document = {"workspace": "/w", "broker": {"mesh": "on", "token": "${MESH_TOKEN}"}}
        self.assertEqual(self.load(document, MESH_TOKEN="secret").config.broker.token, "secret")
        self.assertIn("token", self.refusal(document))

    def test_a_port_may_come_from_a_variable_with_or_without_quotes(self):
        quoted = json.dumps(team(port="${P}"))
        bare = quoted.replace('"${P}"', "${P}")
        for text in quoted, bare:
            self.assertEqual(self.load(text, P="4000").config.rpc.port, 4000)
        self.assertIn("${P} must be set to a number", self.refusal(bare, P='1, "goal": "x"'))
