"""JSON has no schema, so nothing about a file may depend on one of its records."""

import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from geodp.domain.errors import GeodpError
from geodp.sources.formats import json_records

XY = {"x": "x", "y": "y"}
ODD = ["null", "NaN", "-Infinity", "1e99999999999999999999", "1" * 5000, '"\\udc00"', '"a\tb"']
ODD += ['"\udce9"', "[1]", '{"a": 1}', "true", "[" * 5000 + "]" * 5000]


def both(saved, records):
    """The same records as a document and as lines."""
    texts = {"a.json": f"[{', '.join(records)}]", "a.jsonl": "\n".join([*records, ""])}
    return [saved(text.encode(errors="surrogateescape"), name) for name, text in texts.items()]


@pytest.mark.parametrize("odd", ODD, ids=lambda odd: ascii(odd[:12]))
def test_no_value_stops_a_read(odd, read, saved):
    options = {"user": "v", "category": "v", "count": "v", "time": "v", "timezone": "UTC"}
    record = f'{{"v": {odd}, "geometry": {{"type": {odd}, "coordinates": [{odd}, {odd}]}}}}'
    good = '{"v": 7, "geometry": {"type": "Point", "coordinates": [1, 2]}}'
    for path in both(saved, [record]):
        assert len(read(path, **options)) == len(read(path, point="v")) == 1
    for path in both(saved, [record, good]):
        assert read(path, **options)[1] == (1, 2, "7", 7, "7", None)


@pytest.mark.parametrize("role", ["user", "category", "time"])
def test_a_property_that_no_record_has_is_null(role, read, saved):
    for path in both(saved, ['{"x": 1, "y": 2}']):
        assert read(path, **XY, **{role: "v"}) == [(1, 2, None)]
        assert read(path) == [(None, None)]


@pytest.mark.parametrize("name", ["a.geojson", "a.geojsonl"])
@pytest.mark.parametrize("content", ["", "\n", "\ufeff"])
def test_an_empty_file_is_no_rows(name, content, read, saved):
    assert read(saved(content, name), user="who") == []


texts = st.text(st.sampled_from('"\\,\n é😀\ud800NaN1e'), min_size=1)


@given(st.lists(texts | st.integers(), min_size=1), st.integers(1, 40))
@settings(
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
    max_examples=40,
)
def test_values_are_those_that_were_written(read, saved, monkeypatch, values, block):
    monkeypatch.setattr(json_records, "BLOCK_CHARACTERS", block)
    expected = [str(value).encode(errors="backslashreplace").decode() for value in values]
    for path in both(saved, [json.dumps({"x": 1, "y": 2, "v": value}) for value in values]):
        assert [row[2] for row in read(path, **XY, user="v")] == expected


def test_numbers_stay_as_they_were_written(read, saved):
    numbers = ["0.0000000000", "7.10", "1e5", str(2**70)]
    for path in both(saved, [f'{{"v": {number}}}' for number in numbers]):
        assert [row[2] for row in read(path, user="v")] == numbers


def test_an_object_is_no_id_but_a_dotted_path_reaches_inside(read, saved):
    records = ['{"user": {"id": 7}}', '{"user.id": 7}', '{"properties": {"User": {"ID": 7}}}']
    for path in both(saved, [*records, '{"user": [7]}']):
        assert [row[2] for row in read(path, user="user.id")] == ["7", "7", "7", None]
        assert [row[2] for row in read(path, user="user")] == [None] * 4


def test_a_plain_record_may_have_properties_too(read, saved):
    for path in both(saved, ['{"x": 1, "y": 2, "properties": {"os": "a"}}']):
        assert read(path, **XY, category="os") == [(1, 2, "a")]


def test_the_layer_is_the_path_to_a_nested_list(read, saved):
    path = saved('{"ttl": 5, "data": {"docks": [{}], "bikes": [{"x": 1, "y": 2}]}}', "a.json")
    assert read(path, **XY, layer="data.bikes") == [(1, 2)]


def test_a_folder_gives_the_value_that_records_lack(read, saved, tmp_path):
    saved('{"x": 1, "y": 2}\n{"x": 1, "y": 2, "who": 8}\n', "data/who=7/part.json")
    assert read(tmp_path / "data", **XY, user="who") == [(1, 2, "7"), (1, 2, "8")]


@pytest.mark.parametrize(
    "write",
    [
        json.dumps,
        lambda records: json.dumps(records, indent=4),
        lambda records: "\n".join(json.dumps(record, indent=2) for record in records),
        lambda records: "".join(map(json.dumps, records)),
        lambda records: "\r".join(map(json.dumps, records)),
    ],
)
def test_json_that_is_only_named_like_lines_keeps_its_records(write, read, saved):
    path = saved(write([{"x": 1, "y": 2}, {"x": 3, "y": 4}]), "a.jsonl")
    assert read(path, **XY) == [(1, 2), (3, 4)]


def test_a_line_that_breaks_after_a_whole_record_gives_none(read, saved):
    good = '{"x": 1, "y": 2}'
    path = saved(f'{good}{good[:-1]}\n{good}, "y": 5}}\n{good}\n', "a.jsonl")
    assert read(path, **XY) == [(None, None), (None, None), (1, 2)]


def test_an_overlong_line_costs_only_itself(read, saved, monkeypatch):
    monkeypatch.setattr(json_records, "LONGEST_LINE", 20)
    line = '{"x": 1, "y": 2}\n'
    assert read(saved(" " * 40 + line * 2, "a.jsonl"), **XY) == [(None, None), (1, 2)]


@pytest.mark.parametrize("content", ['[{"secret": 1}', '["secret', '{"secret":', "[secret]"])
def test_a_malformed_document_is_refused_and_not_quoted(content, read, saved):
    with pytest.raises(GeodpError, match="not valid JSON") as refusal:
        read(saved(content, "a.json"))
    assert "secret" not in str(refusal.value)
