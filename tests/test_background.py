from twisted.internet.defer import Deferred
from twisted.trial.unittest import SynchronousTestCase

from bantou_tx.concurrency.background import Background


class BackgroundTests(SynchronousTestCase):
    def test_work_can_be_waited_for_while_it_is_being_cancelled(self):
        background, waits = Background(), []

        def wait(_):
            waits.append(Deferred.fromCoroutine(background.finished()))

        background.run(Deferred(wait))
        background.cancel()
        self.assertIsNone(self.successResultOf(waits[0]))
