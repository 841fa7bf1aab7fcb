import re
import uuid
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from geodp.sources.values.buffers import marked_as_bytes
from geodp.trusted.ids import LONGEST_ID, canonical_ids, hash_key

KEY = hash_key(b"secret")


def names(values, kind=None):
    ids = canonical_ids(values if isinstance(values, pa.Array) else pa.array(values, kind), KEY)
    high = np.zeros_like(ids.low) if ids.high is None else ids.high
    words = zip(ids.low.tolist(), high.tolist(), strict=True)
    return [name if known else None for name, known in zip(words, ids.known, strict=True)]


@pytest.mark.parametrize(
    "values",
    [
        pa.array([7], pa.int8()),
        pa.array([7], pa.uint32()),
        pa.array([7], pa.uint64()),
        pa.array([7.0], pa.float32()),
        pa.array([7.0, 0.5])[:1],
        pa.array([Decimal("7.00")]),
        pa.array(["7", " 7", "7.0", "7.", "\t7.000\r", "\xa07\xa0"]),
        pa.array([b"7"], pa.large_binary()),
        pa.array(["7"], pa.string_view()),
        pa.array(["8", None, "7"]).dictionary_encode()[2:],
        pa.array([None] * 11 + [7])[11:],
    ],
)
def test_seven_is_one_person_however_it_is_stored(values):
    assert set(names(values)) == set(names([7]))


@pytest.mark.parametrize("number", [0, -1, 2**53 + 1, 2**63 - 1, -(2**63), 2**63, 2**64 - 1])
def test_a_number_equals_its_text(number):
    kind = pa.int64() if number < 0 else pa.uint64()
    assert names([number] * 2, kind) == names([str(number), f"{number}.0"])


def test_fractions_and_huge_numbers_equal_their_text():
    assert names([7.5, 8.0]) == names(["7.5", "8"])
    assert names([Decimal(10**30)]) == names([f"{10**30}.0"])


def test_different_people_never_merge():
    numbers = [7, -7, 2**53, 2**53 + 1, 2**63, -(2**63), -(2**63) - 1, 2**63 - 1, -1, 0]
    numbers += [2**64 - 1, 2**64, 2**64 + 7, 10 * 2**64 + 7]
    texts = [
        "007",
        "+7",
        "7e0",
        "7.1",
        "7.10",
        "7 0",
        "70",
        "a",
        "A",
        "a\0",
        "-",
        ".",
        ".0",
        "na\0",
    ]
    found = names([*map(str, numbers), *texts])
    assert None not in found
    assert len(set(found)) == len(found)


def test_fixed_bytes_are_not_trimmed():
    first, second = uuid.UUID(bytes=b" " + b"x" * 15), uuid.UUID(bytes=b"x" * 15 + b" ")
    assert len(set(names([first.bytes, second.bytes], pa.uuid()))) == 2


@pytest.mark.parametrize(
    "values",
    [
        pa.array(
            [None, "", "  ", "nan", "NaN", "NA", "N/A", "#N/A", "<NA>", "NULL", "None", r"\N"]
        ),
        pa.array([np.nan, np.inf, None]),
        pa.array([None], pa.int64()),
        pa.array([""]),
        pa.nulls(2),
    ],
)
def test_missing_values_are_no_id(values):
    assert set(names(values)) == {None}


@pytest.mark.parametrize("values", [[["a"]], [{"id": 1}], ['{"id": 1}', " { 'id': 1}", "{}"]])
def test_a_list_or_an_object_is_no_id(values):
    assert set(names(values)) == {None}


def test_other_text_in_brackets_is_an_id():
    assert None not in names(["[U:1:7]", "{7}", "{"])


@given(st.lists(st.uuids(version=4) | st.integers(0, 40).map(lambda n: uuid.UUID(int=n))))
@example([uuid.UUID(bytes=edge + b"\xa1" * 14 + edge) for edge in (b" ", b"\t", b"\n")])
@example([uuid.UUID("12345678-1234-4234-9234-123456789000")])
def test_a_uuid_is_one_person_however_it_is_stored(ids):
    raw = [each.bytes for each in ids]
    expected = names(raw, pa.binary(16))
    assert None not in expected
    assert len(set(expected)) == len(set(ids))
    for kind in (pa.uuid(), pa.binary(), pa.binary_view()):
        assert names(raw, kind) == expected
    assert names(marked_as_bytes(pa.array(raw, pa.large_binary()))) == expected
    for spell in ("{0}", " {0} ", "{0.hex}", "{{{0}}}", "{{{0.hex}}}", "{0.urn}"):
        for case in (str.lower, str.upper):
            assert names([case(spell.format(each)) for each in ids], pa.string()) == expected


def test_what_is_nearly_a_uuid_is_another_person():
    text = "86b1c212-db0c-0da9-1e36-a2446d83dc3e"
    others = [text.replace("-", "_"), text[:-1] + "g", "{" + text, "urn:uuix:" + text, text + "0"]
    assert len(set(names([text, *others]))) == 6


def test_text_of_sixteen_bytes_is_still_text():
    assert names(["José".ljust(15)]) == names(["José"])
    assert names([b"1234567890123456", b"ann".ljust(16)]) == names(["1234567890123456", "ann"])


@pytest.mark.parametrize("kind", [pa.decimal128(38, 10), pa.decimal256(60, 20), pa.decimal128(30)])
def test_decimals_equal_their_integers(kind):
    whole = [0, 1, -10, 2**63, 2**64 + 1, 10**27]
    assert names([*map(Decimal, whole), None], kind) == names([*map(str, whole), None])


def test_a_decimals_scale_and_a_floats_exponent_do_not_matter():
    assert names([Decimal("7.50"), Decimal("1E-7")]) == names([7.5, 1e-7])
    assert names([Decimal("12E+2")], pa.decimal128(5, -2)) == names([1200])
    assert names([2.0**63, 2.0**70]) == names([str(2**63), str(2**70)])


@given(st.lists(st.text("-0179. x", max_size=24) | st.integers().map(str), max_size=40))
def test_texts_are_grouped_as_a_regular_expression_groups_them(texts):
    plain = [re.sub(r"^(-?\d+)\.0*$", r"\1", text.strip()) for text in texts]
    plain = ["0" if text == "-0" else text for text in plain]
    found = names(texts, pa.string())
    assert [found.index(name) for name in found] == [plain.index(text) for text in plain]


@pytest.mark.parametrize("length", [1, 3, 4, 5, 32, 39, LONGEST_ID])
def test_text_is_hashed_by_the_multilinear_formula(rng, length):
    text = rng.integers(200, 256, length, np.uint8).tobytes()
    words = [
        1,
        length,
        *(int.from_bytes(text[at : at + 4], "little") for at in range(0, length, 4)),
    ]
    a, b, c, d = np.array(words, object) @ KEY[: len(words)].astype(object) % 2**64 >> 32
    assert [word % 2**64 for word in names([text])[0]] == [a << 32 | b, c << 32 | d]


def test_overlong_text_is_no_id():
    assert names(["x" * (LONGEST_ID + 1)]) == [None]
