"""The name under which a Twisted application embeds the daemon."""

from bantou_tx.daemon.service import Daemon as Daemon
