import numpy as np
import pytest
from PIL import ImageColor

from geodp.export.drawing.scale import Scale, palette


@pytest.mark.parametrize("spread", [0, 0.1, 2, 9])
@pytest.mark.parametrize("typical", [1e-7, 1, 3e8])
def test_a_scale_is_short_and_hides_almost_nobody(rng, typical, spread):
    densities = typical * rng.lognormal(0, spread, 1000)
    scale = Scale.fit(densities, np.ones(1000))
    assert 3 <= len(scale.breaks) <= 10
    assert np.mean(scale.levels(densities) == 0) <= 0.005
    assert [float(label.replace(",", "")) for label in scale.labels] == list(scale.breaks)


def test_pixels_have_the_colours_of_the_legend():
    scale = Scale((1.0, 3.0, 10.0, 30.0))
    pixels = palette()[scale.levels(np.array([-1, 0.99, *scale.breaks, 1e9]))].astype(int)
    assert pixels[:, 3].tolist() == [0, 0, 255, 255, 255, 255, 255]
    legend = [ImageColor.getrgb(colour) for colour in (*scale.colours, scale.colours[-1])]
    assert np.abs(pixels[2:, :3] - legend).max() <= 2
