import argparse
import random
import shutil
import sys
import tempfile
from pathlib import Path

from crashtest import checker, sandbox, summary, witness
from crashtest.trial import Trial


def main():
    parser = argparse.ArgumentParser("python -m crashtest")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--kills", type=int, default=1000, help="at least this many")
    parser.add_argument("--wrapper", type=Path, help="a script to start the daemon through")
    parser.add_argument("--grace", type=float, default=20, help="seconds for a stray to go")
    options = parser.parse_args()
    sandbox.enter()
    root = Path(tempfile.mkdtemp(prefix="crashtest-"))
    print(f"seed {options.seed}, record in {root}", flush=True)
    Trial(root, random.Random(options.seed), options.wrapper, options.grace).run(options.kills)
    record = witness.read(root / witness.FILE)
    breaches = checker.check(record)
    print(summary.describe(record), summary.verdict(breaches), sep="\n\n")
    if any(breaches.values()):
        return 1
    sandbox.unmount(root / "disk")
    shutil.rmtree(root)
    return 0


sys.exit(main())
