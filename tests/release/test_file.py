import hashlib
import json
import struct
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import zstandard
from hypothesis import given, settings
from hypothesis import strategies as st

import geodp
from geodp.release.density_map import DensityMap
from geodp.release.tree import Shape
from geodp.sample import BOUNDS, city_trips

BOX = (-74.05, 40.69, -73.93, 40.77)


@pytest.fixture(scope="module")
def release():
    options = {"user": "person", "slice_by": "payment", "slices": "cash,card", "max_cells": 40}
    return geodp.privatize(
        city_trips(20_000), bounds=BOUNDS, epsilon=1, mechanism="kd-tree", **options
    )


@pytest.fixture(scope="module")
def content(release, tmp_path_factory):
    release.save(path := tmp_path_factory.mktemp("file") / "saved.geodp")
    return path.read_bytes()


def sections_of(content):
    """Reads the layout as docs/formats.md describes it."""
    sections, at = [], 12
    while at < len(content) - 32:
        (length,) = struct.unpack_from("<Q", content, at)
        sections.append(content[at + 8 : at + 8 + length])
        at += 8 + length
    return sections


def forged(sections, version=2):
    body = b"\x89GEODP\r\n" + struct.pack("<I", version)
    body += b"".join(struct.pack("<Q", len(section)) + section for section in sections)
    return body + hashlib.sha256(body).digest()


def opened(content, folder):
    (folder / "trial.geodp").write_bytes(content)
    return geodp.open(folder / "trial.geodp")


def test_a_release_comes_back_whole(release, content, tmp_path):
    again = opened(content, tmp_path)
    assert again.manifest == release.manifest
    for before, after in zip(release.content.trees, again.content.trees, strict=True):
        for name in ("rects", "counts", "variances", "within_cell_variances"):
            assert np.array_equal(getattr(before, name), getattr(after, name))
    assert again.interval(BOX) == release.interval(BOX)
    assert forged(sections_of(content)) == content


def test_saving_never_overwrites_unasked(release, tmp_path):
    (path := tmp_path / "mine.geodp").write_text("precious")
    with pytest.raises(geodp.GeodpError, match="--overwrite"):
        release.save(path)
    assert path.read_text() == "precious"
    release.save(path, overwrite=True)
    assert geodp.open(path).total == release.total
    assert [each.name for each in tmp_path.iterdir()] == ["mine.geodp"]


def test_truncations_and_flipped_bits_are_refused(content, tmp_path):
    for at in [*range(64), *range(64, len(content), 7), *range(len(content))[-40:]]:
        flipped = content[:at] + bytes([content[at] ^ (1 << at % 8)]) + content[at + 1 :]
        for damaged in (content[:at], flipped):
            with pytest.raises(geodp.GeodpError, match=r"not a geodp release|damaged"):
                opened(damaged, tmp_path)


def test_a_newer_format_asks_for_an_upgrade(content, tmp_path):
    with pytest.raises(geodp.GeodpError, match=r"version 3.*Upgrade"):
        opened(forged(sections_of(content), version=3), tmp_path)


@pytest.mark.parametrize(
    "change",
    [
        {"nodes": [10**12, 1]},
        {"nodes": [30_000_000, 1]},
        {"nodes": []},
        {"nodes": "all"},
        {"manifest": []},
        {"max_points": "many"},
        {"mechanism": "\x1b]0;owned\x07"},
        {"kept_share": -1.0},
        {"kept_share": 1e-320},
        {"scale_error": 1e300},
        {"slices": ["a", "a"]},
        {"fates": {}},
        {"unit": {"kind": "cat"}},
        {"budget": {"epsilon": float("nan")}},
        {"lattice": {"bounds": [0, 0, 1, 1], "depth": 10**9}},
        {"lattice": {"bounds": [0, 0, 1e-320, 1], "depth": 16}},
        {"__class__": "os.system"},
    ],
    ids=repr,
)
def test_a_crafted_header_is_refused(change, content, tmp_path):
    text, *rest = sections_of(content)
    header = json.loads(text)
    (header if change.keys() & header.keys() else header["manifest"]).update(change)
    with pytest.raises(geodp.GeodpError, match="not a valid release"):
        opened(forged([json.dumps(header).encode(), *rest]), tmp_path)


def test_bombs_are_refused_before_they_are_unpacked(content, tmp_path):
    sections = sections_of(content)
    with pytest.raises(geodp.GeodpError, match="not a valid release"):
        opened(forged([b"[" * 500_000, *sections[1:]]), tmp_path)
    sections[3] = zstandard.compress(bytes(1 << 26))
    with pytest.raises(geodp.GeodpError, match="not a valid release"):
        opened(forged(sections), tmp_path)


def test_a_tree_that_is_one_long_chain_is_refused(release, tmp_path):
    nodes = 5000
    chain = replace(
        release.content.trees[0],
        rects=np.repeat(release.lattice.whole, nodes, axis=0),
        shape=Shape(np.arange(-1, nodes - 1, dtype=np.int32)),
        **dict.fromkeys(("counts", "variances", "within_cell_variances"), np.ones(nodes)),
    )
    geodp.Release(DensityMap(release.manifest, [chain, chain])).save(tmp_path / "chain.geodp")
    with pytest.raises(geodp.GeodpError, match="not a valid release"):
        geodp.open(tmp_path / "chain.geodp")


def test_overlapping_cells_are_refused(release, tmp_path):
    tree = release.content.trees[0]
    rects = np.array([[0, 0, 2, 2], [0, 0, 1, 2], [0, 0, 2, 1]]) * (release.lattice.side // 2)
    crossed = tree.of(rects, Shape(np.array([-1, 0, 0], np.int32)), *np.ones((3, 3)))
    geodp.Release(DensityMap(release.manifest, [crossed, tree])).save(tmp_path / "crossed.geodp")
    with pytest.raises(geodp.GeodpError, match="not a valid release"):
        geodp.open(tmp_path / "crossed.geodp")


@settings(max_examples=300)
@given(st.integers(1, 9), st.integers(0, 10**6), st.binary(min_size=4, max_size=4))
def test_crafted_arrays_are_refused_or_harmless(content, tmp_path_factory, section, at, word):
    sections = sections_of(content)
    array = bytearray(zstandard.decompress(sections[section]))
    at %= len(array)
    array[at : at + 4] = word[: len(array) - at]
    sections[section] = zstandard.compress(bytes(array))
    try:
        crafted = opened(forged(sections), tmp_path_factory.getbasetemp())
    except geodp.GeodpError:
        return
    assert np.isfinite(crafted.interval(BOX)).all()
    assert crafted.count(BOUNDS) == pytest.approx(crafted.total)


def test_format_version_1_opens_whole():
    """Users keep such files. Never regenerate this one: add a fixture for each new version."""
    stored = geodp.open(Path(__file__).with_name("release-v1.geodp"))
    facts = json.loads(Path(__file__).with_name("release-v1.json").read_text())
    assert facts["manifest"].items() <= json.loads(json.dumps(stored.manifest.to_json())).items()
    for tree, sums in zip(stored.content.estimates, facts["sums"], strict=True):
        sums["within_cell_variances"] = sums.pop("doubts")
        assert {name: getattr(tree, name).sum(dtype=float) for name in sums} == pytest.approx(sums)
    assert stored.count(facts["box"]) == pytest.approx(facts["count"])


def test_a_version_1_file_can_be_saved_again(tmp_path):
    stored = geodp.open(Path(__file__).with_name("release-v1.geodp"))
    stored.save(tmp_path / "new.geodp")
    again = geodp.open(tmp_path / "new.geodp")
    assert again.manifest == stored.manifest
    assert not stored.content.measurements
    assert not again.select(again.slices[0]).content.measurements
    for before, after in zip(stored.content.trees, again.content.trees, strict=True):
        for name in ("rects", "counts", "variances", "within_cell_variances"):
            assert np.array_equal(getattr(before, name), getattr(after, name))


def test_manifest_fields_that_a_file_lacks_take_their_defaults(release, content, tmp_path):
    text, *rest = sections_of(content)
    header = json.loads(text)
    for name in ("public_inputs", "stages", "scale_error"):
        del header["manifest"][name]
    manifest = opened(forged([json.dumps(header).encode(), *rest]), tmp_path).manifest
    assert manifest == replace(release.manifest, public_inputs=(), stages={}, scale_error=0)


def test_degrees_that_claim_to_be_projected_are_refused(release, tmp_path):
    manifest = replace(release.manifest, lattice=replace(release.lattice, geographic=False))
    geodp.Release(DensityMap(manifest, release.content.trees)).save(tmp_path / "odd.geodp")
    with pytest.raises(geodp.GeodpError, match="not a valid release"):
        geodp.open(tmp_path / "odd.geodp")


@pytest.mark.parametrize("crs", ["nonsense", "EPSG:4978", "EPSG:3857"])
def test_a_crafted_crs_is_refused_by_exports(crs, content, tmp_path):
    text, *rest = sections_of(content)
    crafted = opened(forged([text.replace(b"EPSG:4326", crs.encode()), *rest]), tmp_path)
    with pytest.raises(geodp.GeodpError, match="CRS"):
        crafted.export(tmp_path / "map.tif")


@pytest.mark.parametrize(
    "change",
    [
        {"type": "Popen"},
        {"nodes": {"size": 10**12, "shared": False}},
        {"nodes": {"size": 2, "shared": True}},
        {"counts": None},
    ],
    ids=repr,
)
def test_measurements_are_unpacked_and_checked_only_when_used(change, release, content, tmp_path):
    text, *rest = sections_of(content)
    header = json.loads(text)
    header["measurements"][0]["answers"].update(change)
    crafted = opened(forged([json.dumps(header).encode(), *rest]), tmp_path).select("cash")
    assert crafted.interval(BOX) == release.select("cash").interval(BOX)
    with pytest.raises(geodp.GeodpError, match="not a valid release"):
        list(crafted.content.measurements)
