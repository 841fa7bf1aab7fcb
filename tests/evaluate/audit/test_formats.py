"""Every format passes the audit, and the audit reports each leak that is planted in reading."""

import warnings
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from geodp import GeodpError
from geodp.builder import pipeline
from geodp.domain.job import Job
from geodp.evaluate.audit import FORMATS, format_audit
from geodp.evaluate.audit.formats import Row
from geodp.sources import opening as formats
from geodp.sources import versioned
from geodp.sources.formats import geojson
from geodp.sources.layout import Layout
from geodp.trusted import keys, scan
from geodp.trusted.census import Census
from geodp.trusted.curator import Curator

STALE = [name for name, format_ in FORMATS.items() if "deleted" in format_.holds]


def reported(name):
    """What went wrong, by neighbour."""
    return dict(fault.split(": ", 1) for fault in format_audit(name).faults)


@pytest.mark.parametrize("name", FORMATS)
def test_no_format_tells_neighbours_apart(name):
    result = format_audit(name)
    assert (result.faults, result.refusal) == ((), None)
    assert result.loss > 0.9  # The visitors' rows were read.


def test_the_delta_table_is_one_that_deltalake_reads(tmp_path):
    from deltalake import DeltaTable

    path = FORMATS["delta"].write(tmp_path, [Row("1", 2, 3), Row("2", 2, 3, form="deleted")])
    for version, people in enumerate([["1", "2"], ["1"]]):
        (file,) = DeltaTable(path, version=version).file_uris()
        assert pq.ParquetFile(file).read()["person"].to_pylist() == people


def test_a_format_that_is_always_refused_does_not_pass(monkeypatch):
    monkeypatch.setitem(FORMATS, "csv", replace(FORMATS["csv"], options={"x": "no", "y": "such"}))
    assert "the audit's own input was refused" in reported("csv")


@pytest.mark.parametrize("name", ["csv", "csv-no-header"])
def test_ids_taken_from_shifted_rows(plant, name):
    trusting = {"short_rows": "pad", "long_rows": "trim"}
    plant(Job, "from_options", lambda job, **options: job(**options, **trusting))
    faults = reported(name)
    assert "privacy loss" in faults["many short rows"]
    assert "privacy loss" in faults["many long rows"]


def test_other_days_counted_as_outside(monkeypatch):
    monkeypatch.setattr(keys, "_mark_other_periods", lambda *_: None)
    faults = reported("parquet")
    assert "reach the curator" in faults["other days"]
    assert "reach the curator" in faults["other days, per row"]


def test_private_bounds_that_ignore_the_declared_day(plant):
    plant(pipeline, "find_bounds", lambda find, curator, slices: find(curator, None))
    assert list(reported("parquet")) == ["other days, with private bounds"]


def test_undated_rows_that_vote_for_free(monkeypatch):
    monkeypatch.setattr(Curator, "fate_sensitivity", 1)
    assert "privacy loss" in reported("csv")["a day with an ambiguous date among others"]


def refusing(condition):
    """Stop the read at a batch of rows that meets the condition."""

    def fussy(read, *args):
        if condition(rows := read(*args)):
            raise GeodpError("Check the file.")
        return rows

    return fussy


def test_an_ambiguous_value_that_stops_the_build(plant):
    plant(Layout, "rows", refusing(lambda rows: np.any(rows.ambiguous)))
    faults = reported("csv")
    assert "exit status differs" in faults["an ambiguous date"]
    assert "exit status differs" in faults["a count of 1,000"]


def test_a_property_that_is_refused_if_always_null(plant):
    def all_null(rows):
        return rows.category is not None and rows.category.null_count == len(rows.x)

    plant(Layout, "rows", refusing(all_null))
    assert "the only category" in reported("geojson")


def test_a_null_geometry_that_stops_a_folder_of_people(plant):
    plant(Layout, "rows", refusing(lambda rows: np.isnan(rows.x).all()))
    assert "exit status differs" in reported("geojson-per-person")["a null geometry"]


@pytest.mark.parametrize("name", ["csv-no-header", "geojson-lines"])
def test_an_empty_file_that_is_refused(plant, name):
    def fussy(tables, file, *rest):
        if not file.size:
            raise GeodpError("The file is empty.")
        return tables(file, *rest)

    plant(formats, "_tables", fussy)
    assert "empty files against one row" in reported(name)


def test_a_warning_that_names_a_persons_file(plant):
    def chatty(tables, file, *rest):
        warnings.warn(f"Reading {file.path}", stacklevel=1)
        return tables(file, *rest)

    plant(formats, "_tables", chatty)
    assert "log differs" in reported("csv-per-person")["a null geometry"]


def test_rows_with_no_id_counted_by_the_first_look(plant):
    def with_idless(fates, census, *rest):
        counts = fates(census, *rest)
        counts[1] += census.idless
        return counts

    plant(Census, "_show_uncounted", lambda _, census, rows: setattr(census, "idless", rows))
    plant(Census, "fates", with_idless)
    faults = reported("csv")
    assert {"many short rows", "many long rows", "many rows with no id"} <= faults.keys()


@pytest.mark.parametrize("name", STALE)
def test_stale_files_read_as_rows(monkeypatch, name):
    monkeypatch.setattr(versioned.Versions, "is_live", lambda *_: True)
    assert list(reported(name)) == ["a deleted row", "a row in two versions"]


def as_spelled(canonical, values, key):
    """Each spelling is a person of its own."""
    names = [None if v is None else repr(v).encode().hex() + "x" for v in values.to_pylist()]
    return canonical(pa.array(names, pa.string()), key)


def test_ids_compared_as_they_are_spelled(plant):
    plant(scan, "canonical_ids", as_spelled)
    spelled = ["a UUID in two cases", "a UUID as bytes and as text", "id 0 as a decimal"]
    assert list(reported("parquet")) == spelled


def test_an_object_taken_as_an_id(plant):
    def with_text_ids(read, *args):
        for number, feature in read(*args):
            properties = feature["properties"]
            if isinstance(properties["person"], dict):
                properties["person"] = f"id {properties['person']}"
            yield number, feature

    plant(geojson, "_records", with_text_ids)
    assert list(reported("geojson")) == ["an object as id"]
