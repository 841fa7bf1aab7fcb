import bz2
import gzip

import numpy as np
import openpyxl
import pytest

from geodp.domain.errors import GeodpError
from geodp.domain.job.reading import Reading
from geodp.sources import open_source
from geodp.sources.formats import body, text
from geodp.sources.formats.parsing import parse
from geodp.sources.rows import Columns

CLEAN = "id,name,lon,lat\n7,Café,-73.95,40.76\n8,b,2.5,-41.125\n"
ROWS = [(-73.95, 40.76, "7"), (2.5, -41.125, "8")]
BODY = CLEAN.partition("\n")[2]

RESAVED = {
    "clean": CLEAN,
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "doubled returns": CLEAN.replace("\n", "\r\r\n"),
    "old mac line ends": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": 'id,lon,lat\n7,"-73,95","40,76"\n8,"2,5","-41,125"\n',
    "padding": CLEAN.replace(",", " , "),
    "padded quotes": 'id, "lon" , "lat"\n7, "-73.95" , "40.76"\n"8", " 2.5", "-41.125 "\n',
    "capitals": CLEAN.upper(),
    "byte order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "big-endian utf-16": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "cp1252": CLEAN.encode("cp1252"),
    "titles": f'sep=,\nPlaces by lat and lon, 2024\n"Visits by location\n\n,,,\n{CLEAN}',
    "a position above the header": f"Latitude,52.52,Longitude,13.40\n{CLEAN}",
    "blank rows": CLEAN.replace("\n", "\n\n  \n,,,\n"),
    "a separator after every line": CLEAN.replace("\n", ",\n"),
    "padded quotes around a separator": CLEAN.replace("Café", ' "a, b" '),
    "quotes within a line": CLEAN.replace("Café", '"Big" Joe'),
    "quoted line break": CLEAN.replace("Café", '"a,\n""b""\n"'),
    "line break in the header": CLEAN.replace("name", '"place\nname"'),
    "separator in the header": CLEAN.replace(",", ";").replace("name", "name, in full, if any"),
    "inch mark": CLEAN.replace("Café", '5" pipe'),
    "nul and return in a value": CLEAN.replace("Café", "a\0b\rc"),
    "huge value": CLEAN.replace("Café", "a" * 3_000_000),
    "gzip": gzip.compress(CLEAN.encode()),
    "gzip in two members": gzip.compress(CLEAN[:20].encode()) + gzip.compress(CLEAN[20:].encode()),
    "gzipped utf-16": gzip.compress(CLEAN.encode("utf-16")),
    "bzip2": bz2.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("way", RESAVED)
def test_a_file_saved_another_way_gives_the_same_rows(way, read, saved):
    assert read(saved(RESAVED[way]), user="id") == ROWS


@pytest.mark.parametrize("separator", [",", "\t", ";", "|", "   "])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_with_no_header_columns_are_numbered_from_one(separator, line_end, read, saved):
    path = saved("\ufeff" + BODY.replace(",", separator).replace("\n", line_end), "points.txt")
    assert read(path, x="3", y="4", user="1", separator=separator[0]) == ROWS
    assert read(path, x="3", y="4", user="1") == ROWS


@pytest.mark.parametrize(
    ("line", "row"),
    [
        ("7,2024-01-31 10:00,1.5,2.5", (1.5, 2.5, "7")),
        ("AB 7,2024-01-31 10:00,1.5,2.5", (1.5, 2.5, "AB 7")),
        ("7;a;1,5;2,5", (1.5, 2.5, "7")),
        ("Doe, J\ta|b\t1.5\t2.5", (1.5, 2.5, "Doe, J")),
        ("7,a;b;c;d,1.5,2.5", (1.5, 2.5, "7")),
        ('7,"a;\n;1;2",1.5,2.5', (1.5, 2.5, "7")),
        ("7 a,b,c,d 1.5 2.5", (1.5, 2.5, "7")),
        ("7,a b,,", (None, None, "7")),
        # Cut at semicolons, each of these would make another person of 7.
        ("7,a;b;c;d", (None, None, None)),
        ("7,a;b;3;4;,1.5,2.5", (None, None, None)),
        ("7,10:00,,,Mozilla/5.0 (X11; U; Linux x86_64; rv:109.0)", (None, None, None)),
        ('"7",10:00,,,a;b;3;4', (None, None, None)),
    ],
)
def test_with_no_header_each_row_shows_its_own_separator(line, row, read, saved):
    path = saved(f"8|a|3|4\n{line}\n\n9,a,5,6\n", "points.txt")
    assert read(path, x=3, y=4, user=1) == [(3, 4, "8"), row, (5, 6, "9")]


def test_with_no_header_or_coordinates_two_ids_are_not_cut_down_to_one(saved):
    path = saved("auth0|1,Soho\nauth0|2,Soho\n7,Soho\n")
    (part,) = open_source(path, Reading(), Columns(user="1", zone="2")).parts
    assert [id_ for rows in part.read() for id_ in rows.person.to_pylist()] == [None, None, b"7"]


def test_with_no_header_the_first_row_does_not_set_the_separator(read, saved):
    assert read(saved("\0;b;1;2\n" + BODY), x=3, y=4, user=1)[1:] == ROWS


def test_spaces_separate_values_outside_csv_files(read, saved):
    assert read(saved(CLEAN.replace(",", "  "), "points.txt"), user="id") == ROWS


def test_options_name_what_the_header_cannot(read, saved):
    content = CLEAN.replace("lon,lat", "Länge,Breite").replace(",", ":").encode("cp1252")
    with pytest.raises(GeodpError, match=r"--encoding.*--separator"):
        read(saved(content))
    assert read(saved(content), user="id", encoding="cp1252", separator=":") == ROWS


def test_ids_that_do_not_decode_stay_apart(read, saved):
    path = saved(b"id,x,y\n\x81,1,2\n\x8d,1,2\n")
    assert len(set(read(path, user="id", encoding="cp1252"))) == 2


def only_batch(path, columns, **options):
    (rows,) = open_source(path, Reading(**options), columns).parts[0].read()
    return rows


def test_categories_in_another_encoding_are_ambiguous(saved):
    path, columns = saved(CLEAN.encode("cp1252")), Columns(category="name", accented=True)
    rows = only_batch(path, columns)
    assert (rows.category.to_pylist(), rows.ambiguous.tolist()) == ([None, "b"], [True, False])
    rows = only_batch(path, columns, encoding="cp1252")
    assert (rows.category.to_pylist(), rows.ambiguous) == (["Café", "b"], None)


def test_a_count_with_thousands_is_ambiguous_until_the_decimal_mark_is_given(saved):
    path, columns = saved('x,y,n\n1,2,"1,000"\n1,2,5\n'), Columns(count="n")
    rows = only_batch(path, columns)
    assert (rows.people.tolist(), rows.ambiguous.tolist()) == ([-1, 5], [True, False])
    rows = only_batch(path, columns, decimal=".")
    assert (rows.people.tolist(), rows.ambiguous) == ([1000, 5], None)


SHIFTED = {
    "a value is missing before the id": "1,2,p,12:00",
    "an extra comma, with a blank last column": "1,2,van, red,p,",
    "an extra comma": "1,2,van, red,p,12:00",
    "an extra comma, with two values missing": "1,2,van, red",
    "trailing separators": "1,2,van,p,12:00,,",
    "not UTF-8": "1,2,p,12:00 é",
}


@pytest.mark.parametrize("way", SHIFTED)
@pytest.mark.parametrize("role", ["user", "category", "count", "time"])
@pytest.mark.parametrize("has_header", [True, False])
def test_a_ragged_row_gives_no_id_or_other_value(way, role, has_header, read, saved, capfd):
    header = "lon,lat,vehicle,person,time\n" * has_header
    options = {role: "person"} if has_header else {"x": 1, "y": 2, role: 4, "fields": 5}
    options["separator"] = ","
    clean = "3,4,bus,20240131,13:00\n"
    rows = read(saved(f"{header}{SHIFTED[way]}\n{clean}".encode("cp1252")), **options)
    assert rows == [
        (None, None, -1 if role == "count" else None),
        *read(saved(header + clean), **options),
    ]
    assert not capfd.readouterr().err


@pytest.mark.parametrize(
    ("content", "option", "other"),
    [
        (CLEAN.replace("lat\n", "lat,fare,tip\n"), {"short_rows": "pad"}, {"long_rows": "trim"}),
        (
            f"id,name,lon,lat\n{BODY}".replace("6\n", '6, ,""\r\n').replace("5\n", "5,\n"),
            {"long_rows": "trim"},
            {"short_rows": "pad"},
        ),
    ],
)
def test_ragged_ends_give_points_and_with_an_option_ids(content, option, other, read, saved):
    path = saved(content)
    assert read(path) == [row[:2] for row in ROWS]
    assert read(path, user="id", **option) == ROWS
    assert read(path, user="id", **other) == [(None, None, None)] * 2


@pytest.mark.parametrize("row", ["9,a,b,1.5,2.5", "9,a,1,5,2,5,", "9,a,1,5" + "," * 20_000])
def test_a_row_with_extra_values_has_none(row, read, saved):
    path = saved(CLEAN.replace("\n", f"\n{row}\n", 1))
    assert read(path)[0] == (None, None)
    assert read(path, user="id", long_rows="trim") == [(None, None, None), *ROWS]


def test_with_no_header_an_id_that_could_shift_needs_the_number_of_values(read, saved):
    for options in ({}, {"fields": 4}, {"separator": ","}):
        with pytest.raises(GeodpError, match=r"--fields.*--separator"):
            read(saved(BODY), x=3, y=4, user=2, **options)
    with pytest.raises(GeodpError, match="no column 4"):
        read(saved(BODY), x=3, y=4, fields=3)


def test_with_no_header_the_first_row_does_not_set_the_width(read, saved):
    assert read(saved("1\n" + BODY + "1,a,2,3,4,5\n"), x=3, y=4, user=1)[1:] == [*ROWS, (2, 3, "1")]


@pytest.mark.parametrize(
    "content", [b"", b"\xef\xbb\xbf", b"\r\n ,,\n", gzip.compress(b"", mtime=0)]
)
@pytest.mark.parametrize("options", [{"user": "id"}, {"x": 3, "y": 4, "user": 1}])
def test_an_empty_file_is_zero_rows(content, options, read, saved):
    empty = saved(content)
    assert read(empty, **options) == []
    assert read([empty, saved(CLEAN, "other.csv")], **options)[-2:] == ROWS


def test_an_empty_file_has_the_crs_that_a_row_would_give_it(saved):
    for content in ("", "x,y\n1,2\n"):
        assert open_source(saved(content), Reading(input_crs=27700), Columns()).crs == "EPSG:27700"


def test_no_row_of_a_workbook_decides_whether_it_is_read(read, tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "a.xlsx"
    notes = book.create_sheet("notes")
    book.save(path)
    assert read(path, user="id") == []
    for sheet, rows in ((book.active, [["Trips"], ["x", "y"], [1, 2]]), (notes, ["ab", "xy"])):
        for row in rows:
            sheet.append(list(row))
    book.save(path)
    assert read(path) == [(1, 2)]


@pytest.mark.parametrize(
    "lines",
    [
        '9,"secret,1,2\n',
        '9,a,1,"secret\n',
        '9,"secret,1,2\n3,"b",1,2\n',
        '9,"secret,1,2\n3,a,1,12"\n',
    ],
)
def test_quotes_that_are_not_escaped_refuse_the_file(lines, read, saved):
    path = saved(CLEAN + lines + BODY)
    with pytest.raises(GeodpError, match="--line-breaks no") as refusal:
        read(path)
    assert "secret" not in str(refusal.value)
    rows = read(path, user="id", line_breaks="no")
    assert (rows[:3], rows[-2:]) == ([*ROWS, (None, None, None)], ROWS)


def test_a_row_of_several_lines_may_be_ragged_as_the_options_say(read, saved):
    path = saved('id,note,lon,lat,tip\n1,"a\nb",5,6\n')
    assert read(path, user="id", short_rows="pad") == [(5, 6, "1")]
    assert read(path, user="id", line_breaks="yes") == [(None, None, None)]
    assert read(saved('id,note,lon,lat\n1,"a\nb",5,6,,\n')) == [(5, 6)]


@pytest.mark.parametrize("last", ["end", "2,"])
def test_rows_inside_a_quoted_value_are_not_rows(last, read, saved):
    assert read(saved(f'id,name,lon,lat\n1,",5,5\n{BODY}{last}",5,6\n')) == [(5, 6)]


def test_odd_bytes_stay_in_their_own_value(read, saved):
    ids = ["\ufeffa", *(f"{'a' * 20}\0{'b' * (n % 9)}" for n in range(5000))]
    path = saved("id,x,y\n" + "".join(f"{id},1.00000000000,2.00000000000\n" for id in ids))
    assert read(path, user="id") == [(1, 2, id) for id in ids]


def test_a_nul_in_one_row_changes_no_other_rows_id():
    ids = [b"\xff\xc0\x80", b"\xff\x80", b"\xff\x81", b"\xff\0\xff"]
    rows = np.frombuffer(b"".join(id + b",1\n" for id in ids), np.uint8)
    assert parse(rows, ",", 2, [0])[0].to_pylist() == ids


@pytest.mark.parametrize("rest", ["a" * 1000, '9,"a,1,2\n' + BODY * 10])
def test_a_row_that_never_ends_is_refused_in_bounded_memory(rest, read, saved, monkeypatch):
    monkeypatch.setattr(body, "BLOCK_BYTES", 40)
    monkeypatch.setattr(text, "MAX_ROW_BYTES", 100)
    with pytest.raises(GeodpError, match="does not end within"):
        read(saved(CLEAN + rest), line_breaks="yes")


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("secret,1.25,2.25\n", {}),
        ("secret,1.25,2.25\n", {"x": "lon", "y": "lat"}),
        ("secret,location,1.25,2.25\n", {"user": "id"}),
        ("secret,x,y,1.25,2.25\n", {"user": "id"}),
        ("a,b,c\nsecret,lon,lat\n", {"user": "id"}),
    ],
)
def test_a_row_is_never_listed_as_columns(content, options, read, saved):
    with pytest.raises(GeodpError) as refusal:
        read(saved(content), **options)
    assert "secret" not in str(refusal.value)


def test_no_row_below_the_header_has_a_say_in_it(read, saved):
    assert read(saved('location,name\nlon,lat\n"(1, 2)",a\n')) == [(None, None), (2, 1)]
    assert read(saved(f"Location,Berlin\n{CLEAN}"), x="lon", y="lat", user="id") == ROWS


def test_a_certain_header_is_listed(read, saved):
    with pytest.raises(GeodpError, match=r"no column 'lng' \(--x\).*'id', 'name', 'lon', 'lat'"):
        read(saved(CLEAN), x="lng", y="lat")


@pytest.mark.parametrize("options", [{"x": "0", "y": "1"}, {"x": "3", "y": "4", "user": "id"}])
def test_column_numbers_are_checked(options, read, saved):
    with pytest.raises(GeodpError, match="count from 1"):
        read(saved(BODY), **options)


def test_an_empty_file_does_not_change_the_crs_of_the_others(tmp_path):
    (tmp_path / "a.geojson").write_text(
        '{"type": "FeatureCollection", "features": [], "crs": {"properties": {"code": 27700}}}'
    )
    (tmp_path / "b.csv").touch()
    assert open_source(str(tmp_path / "*"), Reading(), Columns()).crs == "EPSG:27700"


@pytest.mark.parametrize("name", ["points.csv", "points", "points.csv.gz", "points.bz2"])
@pytest.mark.parametrize(
    "start", ["%PDF-", "BZh91AY&SY", "PAR1\x15", "PK\x03\x04", "fgb\x03", "Rar!\x1a", "[{"]
)
def test_with_no_header_a_row_cannot_pass_for_a_signature(start, name, read, saved):
    pack = {"gz": gzip.compress, "bz2": bz2.compress}.get(name.rpartition(".")[2], bytes)
    path = saved(pack(f"{start},1.5,2.5\nb,3.5,4.5\n".encode()), name)
    assert read(path, x="2", y="3") == [(1.5, 2.5), (3.5, 4.5)]


def test_with_no_header_a_signature_that_is_not_text_still_counts(read, saved):
    assert read(saved(gzip.compress(b"1.5,2.5\n")), x="1", y="2") == [(1.5, 2.5)]
