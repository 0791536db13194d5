import errno

from twisted.trial.unittest import TestCase

from bantou_tx.agents.guards import troubles
from bantou_tx.caps import jobs, state_file
from bantou_tx.caps.state_file import State, StateFile
from tests.support.store import new_clock, open_store, scratch


class FullDiskTests(TestCase):
    async def test_a_state_that_could_not_be_written_stands_until_a_person_edits_the_file(self):
        folder = scratch(self)
        store, file = open_store(self, new_clock(), folder / "bantou.db"), StateFile("a", folder)
        await store.write(jobs.enrol, "a", folder)
        await store.write(file.save, State(state="running"))

        def no_room(path, data):
            raise OSError(errno.ENOSPC, "No space left on device")

        self.patch(state_file, "write_atomically", no_room)
        await store.write(file.save, State(state="idle"))
        self.assertEqual(await store.write(file.load), (State(state="idle"), False))
        self.assertIn("out of date: No space", await store.read(troubles.get, "state_file", "a"))
        (folder / "state.json").write_text('{"state": "error"}')
        self.assertEqual(await store.write(file.load), (State(state="error"), True))
        self.assertEqual(await store.write(file.load), (State(state="error"), False))
        self.assertEqual(await store.read(troubles.current), {})
