"""Properties of the rows of delimited text, however it is cut into blocks and pieces."""

import csv
import io
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from geodp.domain.errors import GeodpError
from geodp.sources.formats import body
from geodp.sources.formats.cutting import Dialect, cut
from geodp.sources.formats.splitting import _output

HEADER = b"id,note,lon,lat\n"
PIECES = [b'"', b'"', b",", b",", b'""', b" ", b"\r", b"\0", b"\xff", b"a", b"1.5", b"1e999", b";"]
odd_lines = st.lists(st.sampled_from(PIECES), max_size=12).map(b"".join)
odd_notes = odd_lines.map(lambda note: b"9," + note + b",3,4")
notes = st.text('ab1 ,"\n', max_size=8)


@pytest.fixture(scope="module")
def read_bytes(read, tmp_path_factory):
    path = tmp_path_factory.mktemp("body") / "points.csv"

    def rows_of(content, block=1 << 20, piece=1 << 20):
        path.write_bytes(content)
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(body, "BLOCK_BYTES", block)
            patch.setattr(body, "PIECE_BYTES", piece)
            try:
                return read(path, user="id")
            except GeodpError as error:
                return None if "two ways" in str(error) else pytest.fail(str(error))

    return rows_of


def written(values, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows([i, note, i + 0.5, 7] for i, note in enumerate(values))
    return text.getvalue().encode()


@settings(max_examples=150)
@given(st.lists(notes, max_size=8), st.booleans(), st.integers(1, 60), st.integers(5, 60))
def test_what_a_csv_writer_wrote_is_read_back(read_bytes, values, quote_all, block, piece):
    content = HEADER + written(values, quoting=csv.QUOTE_ALL if quote_all else csv.QUOTE_MINIMAL)
    assert read_bytes(content, block, piece) == [(i + 0.5, 7, str(i)) for i in range(len(values))]


@settings(max_examples=300)
@given(st.lists(notes, max_size=6), odd_lines | odd_notes, st.integers(0, 6))
def test_one_more_row_changes_the_rows_by_that_row_at_most(read_bytes, values, odd, at):
    above = written(values[:at])
    below = written(values)[len(above) :]
    before = Counter(read_bytes(HEADER + above + below))
    after = read_bytes(HEADER + above + odd + b"\n" + below)
    if after is not None:
        assert not before - Counter(after)
        assert len(after) <= before.total() + 1


@settings(max_examples=150)
@given(st.lists(odd_lines | odd_notes, max_size=8), st.integers(1, 60), st.integers(5, 60))
def test_blocks_and_pieces_do_not_change_the_rows(read_bytes, lines, block, piece):
    content = HEADER + b"\n".join(lines)
    assert read_bytes(content, block, piece) == read_bytes(content)


@settings(max_examples=300)
@given(st.lists(odd_lines | odd_notes, min_size=1), st.sampled_from([b",", b" ", b";,"]))
def test_the_compiled_shortcut_agrees_with_the_plain_loop(lines, separators):
    data = b"\n".join([*lines, b""])
    dialect = Dialect(separators, 4, has_header=len(separators) == 1)
    results = []
    for kernel, quick in ((cut, True), (cut.interpreted, False)):
        out = _output(4, [1, 3], len(data))
        rows, end = kernel(data, (0, len(data), len(data), True), dialect, out, quick)
        texts = [out.text[slot, : out.offsets[slot, rows]] for slot in (0, 1)]
        columns = [out.offsets[:, : rows + 1], out.flags[:rows], out.ends[:rows], *texts]
        results.append([end, *(column.tolist() for column in columns)])
    assert results[0] == results[1]


def test_a_value_too_long_to_find_from_the_next_piece_is_refused(read_bytes, monkeypatch):
    monkeypatch.setattr(body, "REACH", 20)
    content = HEADER + written(["a\n" * 50])
    assert read_bytes(content) == [(0.5, 7, "0")]
    assert read_bytes(content, piece=60) is None
