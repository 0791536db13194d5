import shutil
import subprocess
import sys
from zipfile import ZipFile

from twisted.trial.unittest import SynchronousTestCase

from tests.support.daemon import ROOT
from tests.support.git import write
from tests.support.store import scratch


class WheelTests(SynchronousTestCase):
    def test_it_has_every_file_of_the_source_and_none_that_an_earlier_install_left(self):
        clone, ignored = scratch(self), shutil.ignore_patterns("__pycache__", "dropin.cache", ".*")
        for name in ("bantou_tx", "twisted"):
            shutil.copytree(ROOT / name, clone / name, ignore=ignored)
        source = [str(path.relative_to(clone)) for path in clone.rglob("*") if path.is_file()]
        for name in ("setup.py", "setup.cfg", "pyproject.toml", "README.md"):
            shutil.copy(ROOT / name, clone)
        write(clone, {"build/lib/bantou_tx/removed.py": ""})

        command = [sys.executable, "-m", "build", "--wheel", "--no-isolation"]
        done = subprocess.run(command, cwd=clone, capture_output=True, text=True)
        self.assertEqual(done.returncode, 0, done.stderr)
        with ZipFile(*clone.glob("dist/*.whl")) as wheel:
            packed = [name for name in wheel.namelist() if ".dist-info/" not in name]
        self.assertCountEqual(packed, source)
