import subprocess
import sys

from twisted.trial.unittest import SynchronousTestCase

from tests.support.daemon import ROOT
from tests.support.programs import needs


@needs("unshare", "ip")
class LanTests(SynchronousTestCase):
    def test_hosts_with_one_token_find_each_other_and_mail_crosses_once_and_in_order(self):
        command = ["unshare", "-Urn", sys.executable, "-m", "tests.messenger.mesh.lan"]
        lan = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
        self.assertEqual(lan.returncode, 0, lan.stderr)
