import numpy as np
import pytest

import geodp
from geodp.release import container

ARRAYS = {
    "small": np.array([[1, -127], [0, 127]]),
    "wide": np.array([-(2**62), 128]),
    "whole floats": np.array([3.0, -40_000.0]),
    "huge floats": np.array([1e30, 2.0**63]),
    "late fraction": np.r_[np.zeros(100), 0.1],
    "single": np.array([0.1], np.float32),
    "text": np.frombuffer("Zürich".encode(), np.uint8),
    "empty": np.zeros((0, 4), np.int32),
    "zeros": np.zeros(1 << 20, np.int32),
}


@pytest.fixture
def stored(tmp_path):
    container.write(tmp_path / "parts", {"title": "Ünï"}, ARRAYS, overwrite=False)
    return container.Container(tmp_path / "parts")


def test_any_header_and_arrays_come_back_exactly(stored):
    assert stored.header["title"] == "Ünï"
    for name, array in ARRAYS.items():
        again = stored.array(name, array.dtype, array.shape)
        assert again.dtype == array.dtype
        assert np.array_equal(again, array)


@pytest.mark.parametrize(
    "asked", [("small", int, [4]), ("wide", np.int32), ("single", int), ("absent", int)]
)
def test_an_array_of_another_shape_or_type_is_refused(asked, stored):
    with pytest.raises(geodp.GeodpError, match="not a valid release"), stored.checked():
        stored.array(*asked)


def test_an_array_that_expands_too_far_is_refused(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(container, "_MOST_EXPANSION", 1 << 30)
        container.write(tmp_path / "bomb", {}, ARRAYS, overwrite=False)
    with pytest.raises(ValueError, match="too large"):
        container.Container(tmp_path / "bomb").array("zeros", int)
