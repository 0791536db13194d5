"""Whatever a CLI prints, however it is cut into reads and pages."""

import json
from pathlib import Path
from unittest.mock import patch

import msgspec
from hypothesis import given
from hypothesis import strategies as st
from twisted.internet.defer import Deferred
from twisted.trial.unittest import SynchronousTestCase

from bantou_tx.agents.turns import Turn
from bantou_tx.agents.views import transcripts
from bantou_tx.config.schema import Settings
from bantou_tx.processes.runner import Runner
from bantou_tx.runtimes import lines, wire
from bantou_tx.runtimes.events import PermissionRequest, Usage
from bantou_tx.runtimes.launch import Launch
from bantou_tx.runtimes.registry import RUNTIMES, Runtimes, read_events
from tests.properties.output import LAST_LINES, LINES
from tests.properties.seeded import chunkings, encoded, near, seeded, values
from tests.support.store import new_clock, scratch

HEADING = b"# 2027-01-15T08:00:00.000Z mode=new session=s\n"

runtimes = st.sampled_from(sorted(RUNTIMES))
chatter = st.sampled_from([b"# a comment", b"Warning: careful", b"\r"])
outputs = {
    runtime: st.lists(near(*samples) | near(*samples) | chatter, max_size=6).map(
        lambda printed: b"".join(line + b"\n" for line in printed)
    )
    for runtime, samples in LINES.items()
}


def split(chunks):
    delivered, spilled = [], bytearray()
    splitter = lines.Lines(lambda *line: delivered.append(line), spilled.extend)
    for chunk in chunks:
        splitter.feed(chunk)
    splitter.end_line()
    return delivered, bytes(spilled)


class LineTests(SynchronousTestCase):
    def setUp(self):
        self.patch(lines, "LONGEST_LINE", 200)
        self.patch(lines, "LONGEST_STRING", 24)
        self.patch(lines, "SHORT_STRING", 12)

    @seeded(60)
    @given(outputs["claude"], st.data())
    def test_no_byte_is_lost_and_no_line_depends_on_the_chunks(self, output, data):
        delivered, spilled = split(data.draw(chunkings(output)))
        printed = output.split(b"\n")
        short = [line for line in printed if 0 < len(line) <= lines.LONGEST_LINE]
        long = [line + b"\n" for line in printed if len(line) > lines.LONGEST_LINE]
        self.assertEqual([line for line, is_cut in delivered if not is_cut], short)
        self.assertEqual((spilled, len(delivered)), (b"".join(long), len(short + long)))

    @seeded(60)
    @given(st.text('a"\\\n番😀', min_size=1, max_size=6), st.booleans(), st.data())
    def test_an_overlong_line_stays_json_with_the_start_of_its_text(self, text, ascii, data):
        line = json.dumps({"text": text * 200, "type": "result"}, ensure_ascii=ascii).encode()
        ((outline, _),), _ = split(data.draw(chunkings(line)))
        read = msgspec.json.decode(outline)
        self.assertEqual(read["type"], "result")
        self.assertTrue((text * 200).startswith(read["text"].removesuffix(lines.CUT.decode())))


class SessionTests(SynchronousTestCase):
    def setUp(self):
        self.logs = scratch(self)

    def hear(self, runtime, chunks):
        """The events and the result of a turn whose process prints these, and no process runs."""
        launch = Launch(
            runtime=runtime,
            settings=Settings(acp=("agent",)),
            owner="test",
            cwd=self.logs,
            log_dir=self.logs,
            env={},
            system_prompt="",
        )
        session, events = Runtimes(Runner(new_clock(), new_clock())).session(launch, "s"), []

        def listen(event):
            events.append(event)
            if isinstance(event, PermissionRequest):
                session.answer(event.id, len(events) % 2 == 0, "an answer")

        with patch.object(type(session), "alive", True):
            turn = Deferred.fromCoroutine(session.run("go", listen))
        for chunk in chunks:
            session._child.childDataReceived(1, chunk)
        session._child.ended.set()
        return events, self.successResultOf(turn)

    @seeded(120)
    @given(runtimes, st.data())
    def test_any_output_gives_the_same_storable_events_in_any_chunks(self, runtime, data):
        output = data.draw(outputs[runtime])
        heard = self.hear(runtime, [output])
        self.assertEqual(self.hear(runtime, data.draw(chunkings(output))), heard)
        msgspec.json.encode(heard)
        for usage in (event for event in heard[0] if isinstance(event, Usage)):
            amounts = [n for spend in usage.spends for n in msgspec.structs.astuple(spend)[1:]]
            self.assertTrue(all(0 <= (amount or 0) < 2**63 for amount in amounts))

    @seeded(40)
    @given(runtimes, st.lists(values.map(encoded) | chatter | st.binary(), max_size=4))
    def test_garbage_does_not_hide_the_result(self, runtime, garbage):
        printed = [*garbage, *map(encoded, LAST_LINES[runtime])]
        _, finished = self.hear(runtime, [line + b"\n" for line in printed])
        self.assertEqual((finished.ending, finished.text), ("completed", "done"))

    @seeded(60)
    @given(near(*LINES["claude"]))
    def test_what_is_decoded_can_be_encoded(self, line):
        msgspec.json.encode(wire.decode(line).raw)


class TranscriptTests(SynchronousTestCase):
    def setUp(self):
        self.log = Path(scratch(self), "s.jsonl")

    def test_a_printed_comment_is_not_taken_for_the_next_turns_heading(self):
        self.log.write_bytes(HEADING + b"# a comment\n" + encoded(LAST_LINES["claude"][0]) + b"\n")
        turn = Turn(1, "dev", "claude", None, "", 0, log=str(self.log), log_start=0)
        self.assertEqual([event.text for event in transcripts.read(turn, None).events], ["done"])

    @seeded(60)
    @given(runtimes, st.integers(1, 500), st.data())
    def test_the_pages_of_a_growing_log_hold_each_event_once(self, runtime, page_bytes, data):
        output = data.draw(outputs[runtime])
        earlier = HEADING + encoded(LAST_LINES[runtime][-1]) + b"\n"
        turn = Turn(1, "dev", runtime, None, "", 0, log=str(self.log), log_start=len(earlier))
        self.log.write_bytes(earlier + HEADING)
        events, cursor = [], None
        with patch.object(transcripts, "PAGE_BYTES", page_bytes), self.log.open("ab", 0) as log:
            for chunk in [*data.draw(chunkings(output))[:200], None]:
                rest = output[log.tell() - len(earlier + HEADING) :]
                log.write(chunk or rest + earlier)
                has_more = True
                while has_more:
                    page = transcripts.read(turn, cursor)
                    events, cursor, has_more = events + page.events, page.end, page.has_more
            tail = transcripts.read(turn, None, tail=True)
        self.assertEqual(events, list(read_events(runtime, output.split(b"\n"))))
        self.assertEqual(self.log.read_bytes()[tail.start - 1], ord("\n"))
