from twisted.trial.unittest import SynchronousTestCase

from tools import generate


class GeneratedTests(SynchronousTestCase):
    def test_the_client_and_the_references_are_current(self):
        files = generate.client() | generate.manual()
        stale = [p for p, text in files.items() if (generate.ROOT / p).read_text("utf-8") != text]
        self.assertEqual(stale, [], "run `make generated`")
