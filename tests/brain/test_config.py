from bantou_tx.config.secrets import child_environment
from tests.config.files import ConfigTestCase, team

WANMANS = team(brain={"token": "${DB9_TOKEN}", "dbName": "${WANMAN_BRAIN_NAME}"})


class BrainConfigTests(ConfigTestCase):
    def test_wanmans_keys_load_with_its_default_name(self):
        brain = self.load(WANMANS, DB9_TOKEN="t").config.brain
        self.assertEqual((brain.token, brain.db_name), ("t", "wanman-brain-local"))

    def test_an_unset_token_or_the_variable_means_no_brain(self):
        self.assertIsNone(self.load(WANMANS).config.brain)
        loaded = self.load(WANMANS, DB9_TOKEN="t", WANMAN_NO_BRAIN="1")
        self.assertEqual((loaded.config.brain, loaded.warnings), (None, []))

    def test_a_bad_brain_is_refused_without_quoting_it(self):
        for brain, cause in [
            ("postgresql://u:secret@h/d", "brain must be an object"),
            ({"url": "postgresql://u:secret@h/d", "token": "t"}, "not both"),
            ({"url": "mysql://u:secret@h/d"}, "must look like"),
            ({"url": "postgresql://u:a@secret@h/d"}, "%40"),
            ({"url": "postgresql://u:secret/a@h/d"}, "%2F"),
            ({"token": "secret", "baseUrl": "secret"}, "http://"),
        ]:
            problem = self.refusal(team(brain=brain))
            self.assertIn(cause, problem)
            self.assertNotIn("secret", problem)

    def test_children_get_neither_the_url_nor_the_token(self):
        environ = {"WHOLE": "postgresql://u:pw@h/d", "PART": "pw", "OTHER": "kept"}
        for brain, withheld in [
            ({"url": "${WHOLE}"}, {"WHOLE", "PART"}),
            ({"url": "postgres://h/d?password=${PART}"}, {"PART"}),
            ({"token": "${PART}"}, {"PART"}),
        ]:
            config = self.load(team(brain=brain), **environ).config
            self.assertEqual(environ.keys() - child_environment(config, environ), withheld)
        config = self.load(team(store="postgres://h/d?password=${PART}"), **environ).config
        self.assertNotIn("PART", child_environment(config, environ))
