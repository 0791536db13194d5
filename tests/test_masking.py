import json

from twisted.trial.unittest import SynchronousTestCase

from bantou_tx.text.masking import Mask, MaskedStream


class Masking(SynchronousTestCase):
    def masked(self, text, **variables):
        mask = Mask()
        mask.learn(variables)
        return mask(text.encode()).decode()

    def test_json_stays_json(self):
        secret = 'quote " and é\nand more'
        for text in (
            json.dumps([secret, 1234567890123]),
            json.dumps([secret, 1234567890123], ensure_ascii=False),
        ):
            masked = self.masked(text, A_KEY=secret, B_KEY="1234567890123")
            self.assertEqual(json.loads(masked), ["[hidden]", 1234567890123])

    def test_a_password_that_is_a_word_is_hidden_only_in_its_url(self):
        url = "postgres://postgres:postgres@db"
        self.assertEqual(
            self.masked(f"postgres at {url}", DB=url), "postgres at postgres://postgres:[hidden]@db"
        )

    def test_paths_and_short_values_are_no_secrets(self):
        text = "/home/ann/.ssh/key sort by name"
        self.assertEqual(self.masked(text, SSH_KEY="/home/ann/.ssh/key", SORT_KEY="name"), text)

    def test_a_secret_is_found_wherever_the_output_is_cut(self):
        mask, text = Mask(), b"x" * 300 + b" the-secret-value " + b"y" * 300
        mask.add("the-secret-value")
        for cut in range(len(text)):
            pieces = []
            stream = MaskedStream(mask, pieces.append)
            stream.feed(text[:cut])
            stream.feed(text[cut:])
            stream.end()
            self.assertEqual(b"".join(pieces), mask(text))
