"""The names under which a Twisted application embeds the daemon."""

from bantou_tx.concurrency.clocks import make_steady as make_steady
from bantou_tx.daemon.service import Daemon as Daemon
