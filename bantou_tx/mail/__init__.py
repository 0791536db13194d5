"""Mailboxes, and the roster of peers that have one."""
