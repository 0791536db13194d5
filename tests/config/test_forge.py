from tests.config.files import ConfigTestCase, team


def with_forge(forge=None, **more):
    return team(**{"gitRoot": "/", "forge": {"kind": "github", **(forge or {})}, **more})


class Forge(ConfigTestCase):
    def test_what_cannot_work_with_one_is_refused_with_the_cause(self):
        for config, cause in (
            (with_forge(gitRoot=""), "needs gitRoot"),
            (with_forge(landing={"push": "origin"}), "remove landing.branch"),
            (with_forge(landing={"branch": "main"}), "remove landing.branch"),
            (with_forge({"assignee": "dve"}), 'did you mean "dev"'),
            (with_forge({"url": "https://me:secret@git.example"}), "front page"),
            (with_forge({"repo": "project"}), "owner/name"),
            (with_forge({"kind": "gitlab"}), "gitea"),
        ):
            self.assertIn(cause, said := self.refusal(config))
            self.assertNotIn("secret", said)
