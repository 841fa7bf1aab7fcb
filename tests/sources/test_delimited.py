import bz2
import gzip
from functools import partial

import pytest

import geodp
from geodp.domain.errors import GeodpError
from geodp.sources.formats import body, text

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
    "trailing separators": CLEAN.replace("6\n", "6,,\n"),
    "missing last values": CLEAN.replace("lat\n", "lat,fare,tip\n"),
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
    assert read(path, x="3", y="4", user="1") == ROWS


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


def test_categories_in_another_encoding_are_not_silently_missed(read, saved):
    path = saved(CLEAN.encode("cp1252"))
    options = {"bounds": (-90, -90, 90, 90), "epsilon": 1e4, "unit": "row", "slice_by": "name"}
    build = partial(geodp.privatize, path, mechanism="identity", depth=1, **options)
    with pytest.raises(GeodpError, match="--encoding"):
        build(slices="b,Café")
    assert build(slices="b,Café", encoding="cp1252").manifest.fates["kept"] == 2
    assert build(slices="b,c").manifest.fates["kept"] == 1


@pytest.mark.parametrize("row", ["9,a,b,1.5,2.5", "9,a,1,5,2,5", '9,"a,1.5,2.5', '9,a",1.5,2.5'])
def test_a_row_whose_values_may_have_shifted_has_none(row, read, saved):
    path = saved(CLEAN.replace("\n", f"\n{row}\n", 1))
    assert read(path, user="id") == [(None, None, None), *ROWS]
    assert read(path, category="name")[0] == (None, None, None)


def test_a_stray_quote_takes_no_id_from_the_lines_below(read, saved):
    path = saved('name,id,lon,lat\n"a,7,1,2\nb",8,"c"d,2\n')
    assert read(path, user="id")[0] == (None, None, None)


def test_with_no_header_a_quoted_value_does_not_set_the_separator(read, saved):
    path = saved('1.5,2.5,"a;b"\n3.5,4.5,"a|b\nc"\n5,5;6,5;1" pipe\n')
    assert read(path, x=1, y=2) == [(1.5, 2.5), (3.5, 4.5), (5.5, 6.5)]


@pytest.mark.parametrize("row", ['1,2,a;"b', '1;2;a,"b'])
def test_with_no_header_a_later_quote_does_not_change_a_row(row, read, saved):
    alone = read(saved(f"{row}\n"), x=1, y=2)
    assert read(saved(f'{row}\n3,4,"c"\n'), x=1, y=2) == [*alone, (3, 4)]


@pytest.mark.parametrize("opening", ['1,5,5,"big, red', '1,5,5,"a,b,c,d,e'])
def test_a_ragged_line_with_a_stray_quote_swallows_no_rows(opening, read, saved):
    with pytest.raises(GeodpError, match="--line-breaks no"):
        read(saved(f'id,lon,lat,note\n{opening}\n3,1,1,a\n2,6,6,12"\n'))


def test_two_stray_quotes_never_swallow_the_rows_between_them(read, saved):
    path = saved(f'id,name,lon,lat\n1,",5,5\n{BODY}2,",6,6\n')
    with pytest.raises(GeodpError, match="--line-breaks no"):
        read(path)
    assert read(path, user="id", line_breaks="no")[1:3] == ROWS
    assert read(path, user="id", line_breaks="yes") == [(6, 6, "1")]


def test_rows_inside_a_quoted_value_are_not_rows(read, saved):
    assert read(saved(f'id,name,lon,lat\n1,"note\n{BODY}end",5,6\n')) == [(5, 6)]


@pytest.mark.parametrize("piece", [70, 1 << 20])
def test_a_quote_that_never_closes_costs_one_row_of_a_large_file(piece, read, saved, monkeypatch):
    monkeypatch.setattr(body, "PIECE_BYTES", piece)
    monkeypatch.setattr(body, "BLOCK_BYTES", 40)
    monkeypatch.setattr(text, "MAX_ROW_BYTES", 100)
    path = saved(CLEAN + '9,"a,1,2\n' + BODY * 10)
    assert read(path, user="id") == [*ROWS, (None, None, None), *ROWS * 10]
    with pytest.raises(GeodpError, match="does not end"):
        read(path, line_breaks="yes")
    with pytest.raises(GeodpError, match="does not end"):
        read(saved(CLEAN + "a" * 1000))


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


def test_two_rows_that_could_be_the_header_need_a_choice(read, saved):
    path = saved(f"Location,Berlin\n{CLEAN}")
    with pytest.raises(GeodpError, match="--x and --y"):
        read(path)
    assert read(path, x="lon", y="lat", user="id") == ROWS


def test_a_certain_header_is_listed(read, saved):
    with pytest.raises(GeodpError, match=r"no column 'lng' \(--x\).*'id', 'name', 'lon', 'lat'"):
        read(saved(CLEAN), x="lng", y="lat")


@pytest.mark.parametrize("options", [{"x": "0", "y": "1"}, {"x": "3", "y": "4", "user": "id"}])
def test_column_numbers_are_checked(options, read, saved):
    with pytest.raises(GeodpError, match="count from 1"):
        read(saved(BODY), **options)
