"""The tests of the store and of the rules, once more on PostgreSQL."""

import unittest
from importlib import import_module

from twisted.trial.runner import TestLoader

MODULES = """
    store.test_store store.test_idempotency
    mail.test_mailbox peers.test_letters peers.test_protocols peers.test_roster
    messenger.mesh.test_chains messenger.mesh.test_mail
    board.test_dependencies board.test_scopes board.test_tasks
    operations.test_artifacts operations.test_capsules operations.test_context
    operations.test_guides operations.test_hypotheses operations.test_importing
    operations.test_initiatives operations.test_search operations.test_tasks
    operations.test_story operations.test_task_edits operations.test_timeline
    operations.test_dispatch messenger.test_routes messenger.test_polls
    triggers.test_cron triggers.test_hooks triggers.test_jobs
    notifications.test_notifier upkeep.test_retention
    upkeep.test_indexing agents.test_budgets agents.test_sums operations.test_spending
"""
ABOUT_SQLITE = """
    FullDiskTests CostTests BySize RestoreTests
    test_what_has_a_receipt_survives_a_kill test_commits_are_synced_to_a_write_ahead_log
    test_the_files_are_private test_no_step_scans_a_table
    test_a_store_that_cannot_write_is_no_refusal_of_the_request
    test_a_write_that_the_disk_has_no_room_for_spares_its_neighbours
    test_any_other_file_is_refused_with_the_cause
"""


def _again(module):
    for name, case in vars(module).items():
        is_case = isinstance(case, type) and issubclass(case, unittest.TestCase)
        if is_case and case.__module__ == module.__name__ and name not in ABOUT_SQLITE.split():
            title = (
                module.__name__.removeprefix("tests.").replace(".test", "").replace(".", "_")
                + f"_{name}"
            )
            body = {"on_postgres": True, "__module__": __name__}
            yield title, type(title, (case,), body)


CASES = dict(each for name in MODULES.split() for each in _again(import_module(f"tests.{name}")))
# The workers of `trial -j` find a test by its name.
globals().update(CASES)


def testSuite():
    loader = TestLoader()
    return loader.suiteFactory(
        case(f"test{name}")
        for case in CASES.values()
        for name in loader.getTestCaseNames(case)
        if f"test{name}" not in ABOUT_SQLITE.split()
    )
