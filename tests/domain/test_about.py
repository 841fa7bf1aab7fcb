import pytest

import geodp
from geodp.domain.about import About


def test_the_words_are_kept_with_the_release_on_one_line(tmp_path):
    words = {"title": "Taxis <b>", "noun": "pickups", "source": "City", "period": 2024}
    trips, place = geodp.sample.city_trips(2000), geodp.sample.BOUNDS
    release = geodp.privatize(
        trips, bounds=place, epsilon=1, unit="row", description="One.\r\n\tTwo. ", **words
    )
    release.save(tmp_path / "a.geodp")
    kept = geodp.open(tmp_path / "a.geodp").manifest.about.given
    assert kept == words | {"description": "One. Two.", "period": "2024"}


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ({"title": "\x1b[2J"}, "not text"),
        ({"title": "caf\udce9"}, "not text"),
        ({"noun": "x" * 61}, "at most 60"),
        ({"source": ["a"]}, "takes text"),
    ],
)
def test_words_that_could_not_be_stored_are_refused(words, cause):
    with pytest.raises(geodp.GeodpError, match=cause):
        About(**words)
