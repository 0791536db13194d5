import json
from unittest.mock import patch

from hypothesis import given, settings
from hypothesis import strategies as st
from twisted.trial.unittest import SynchronousTestCase

from bantou_tx.runtimes import lines, wire


class LinesTests(SynchronousTestCase):
    @settings(deadline=None, database=None)
    @given(
        st.text('a"\\\n語😀', min_size=1), st.booleans(), st.integers(1, 40), st.integers(20, 40)
    )
    def test_a_long_line_keeps_its_shape_wherever_it_is_split(self, text, escaped, size, longest):
        text *= 400
        line = json.dumps({"result": text, "type": "result"}, ensure_ascii=escaped).encode()
        data, delivered, spilled = line + b"\n{}\n", [], []
        splitter = lines.Lines(lambda line, _: delivered.append(wire.decode(line)), spilled.append)
        with patch.multiple(lines, LONGEST_LINE=300, LONGEST_STRING=longest):
            for start in range(0, len(data), size):
                splitter.feed(data[start : start + size])
        long, short = delivered
        self.assertEqual((long["type"].text, short.raw), ("result", {}))
        start = long["result"].text.removesuffix(lines.CUT.decode())
        self.assertTrue(start and text.startswith(start))
        self.assertEqual(b"".join(spilled), line + b"\n")
