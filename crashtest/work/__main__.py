import argparse
import random
import shutil
import sys
import tempfile
from pathlib import Path

from crashtest import sandbox
from crashtest.work.history import History


def main():
    parser = argparse.ArgumentParser("python -m crashtest.work")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--steps", type=int, default=1200)
    parser.add_argument("--python", default=sys.executable, help="that of the daemon to test")
    options = parser.parse_args()
    sandbox.enter()
    root = Path(tempfile.mkdtemp(prefix="crashtest-work-"))
    print(f"seed {options.seed}, record in {root}", flush=True)
    history = History(root, random.Random(options.seed), options.python)
    history.run(options.steps)
    print(history.summary())
    if history.judge.breaches:
        return 1
    shutil.rmtree(root)
    return 0


sys.exit(main())
