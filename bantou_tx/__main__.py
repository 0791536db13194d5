"""`python -m bantou_tx` is the `bantou` command."""

import sys

from bantou_tx.cli import main

sys.exit(main())
