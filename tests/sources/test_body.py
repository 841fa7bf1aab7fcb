"""Properties of the rows of delimited text, however it is cut into blocks and pieces."""

import csv
import io
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from geodp.domain.errors import GeodpError
from geodp.sources.formats import body

HEADER = b"id,note,lon,lat\n"
PIECES = [b'"', b'"', b",", b",", b'""', b" ", b"\r", b"\0", b"\xff", b"a", b"1.5", b"1e999", b";"]
odd_lines = st.lists(st.sampled_from(PIECES), max_size=12).map(b"".join)
odd_notes = odd_lines.map(lambda note: b"9," + note + b",3,4")
notes = st.text('ab1 ,"\n\r', max_size=8)


@pytest.fixture(scope="module")
def read_bytes(read, tmp_path_factory):
    folder = tmp_path_factory.mktemp("body")

    def rows_of(content, block=1 << 20, piece=1 << 20, **options):
        path = folder / ("points.txt" if "x" in options else "points.csv")
        path.write_bytes(content)
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(body, "BLOCK_BYTES", block)
            patch.setattr(body, "PIECE_BYTES", piece)
            try:
                return read(path, **{"user": "id"} | options)
            except GeodpError as error:
                return None if "--line-breaks" in str(error) else pytest.fail(str(error))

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


@given(st.lists(notes, max_size=8), st.sampled_from(["\n", "\r\n", "\r"]), st.integers(1, 30))
def test_ids_are_read_back_whatever_ends_the_lines(read_bytes, values, end, size):
    text = io.StringIO()
    rows = [["x", "y", "id"], *([1, 2, value] for value in values)]
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC, lineterminator=end).writerows(rows)
    assert read_bytes(text.getvalue().encode(), size, size) == [(1, 2, v or None) for v in values]


@settings(max_examples=200)
@given(st.lists(notes, max_size=6), odd_lines | odd_notes, st.integers(0, 6))
def test_one_more_row_changes_the_rows_by_that_row_at_most(read_bytes, values, odd, at):
    above = written(values[:at])
    below = written(values)[len(above) :]
    before = Counter(read_bytes(HEADER + above + below))
    if read_bytes(HEADER + odd) is not None:
        after = read_bytes(HEADER + above + odd + b"\n" + below)
        assert not before - Counter(after)
        assert len(after) <= before.total() + 1
    else:
        assert b'"' in odd


@given(st.lists(odd_lines | odd_notes, max_size=6))
def test_with_no_line_breaks_each_line_is_read_by_itself(read_bytes, lines):
    alone = [row for line in lines for row in read_bytes(HEADER + line, line_breaks="no")]
    assert read_bytes(HEADER + b"\n".join(lines), line_breaks="no") == alone


@settings(max_examples=150)
@given(st.lists(odd_lines | odd_notes, max_size=8), st.integers(1, 60), st.integers(5, 60))
def test_blocks_and_pieces_do_not_change_the_rows(read_bytes, lines, block, piece):
    content = HEADER + b"\n".join(lines)
    assert read_bytes(content, block, piece) == read_bytes(content)


def test_a_value_too_long_to_find_from_the_next_piece_needs_an_option(read_bytes, monkeypatch):
    monkeypatch.setattr(body, "MAX_SPAN_BYTES", 20)
    content = HEADER + written(["a\n" * 50])
    assert read_bytes(content) is read_bytes(content, 10, 60) is None
    assert read_bytes(content, 10, 60, line_breaks="yes") == [(0.5, 7, "0")]


@settings(max_examples=150)
@given(st.lists(odd_lines | odd_notes, max_size=6))
def test_with_no_header_each_line_is_read_by_itself(read_bytes, lines):
    options = {"x": 3, "y": 4, "user": 1, "line_breaks": "no"}
    alone = [row for line in lines for row in read_bytes(b"\n\n\n" + line, **options)]
    assert read_bytes(b"\n\n\n" + b"\n".join(lines), **options) == alone


@given(st.lists(notes, max_size=8), st.sampled_from(",;\t|"), st.integers(5, 60))
def test_with_no_header_what_a_csv_writer_wrote_is_read_back(read_bytes, values, separator, size):
    rows = read_bytes(written(values, delimiter=separator), size, size, x=3, y=4, user=1)
    assert rows == [(i + 0.5, 7, str(i)) for i in range(len(values))]


few_pieces = st.lists(st.sampled_from([*PIECES, b"\n", b"\t", b"b"]), max_size=3).map(b"".join)


@settings(max_examples=300)
@given(few_pieces, few_pieces, few_pieces, st.booleans())
def test_the_short_cut_for_tidy_lines_changes_nothing(read_bytes, person, note, last, has_header):
    content = HEADER * has_header + b"7,a,1,2\r\n%s,%s,3,4%s\n" % (person, note, last)
    options = {} if has_header else {"x": 3, "y": 4, "user": 1}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(body, "tidy_columns", lambda *_: None)
        expected = read_bytes(content, **options)
    assert read_bytes(content, **options) == expected
