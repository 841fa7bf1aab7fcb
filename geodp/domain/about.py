"""The publisher's own words about a release."""

import unicodedata
from dataclasses import asdict, dataclass, replace

from geodp.domain import checks
from geodp.domain.errors import GeodpError

_LONGEST = {"title": 200, "noun": 60, "description": 2000, "source": 500, "period": 200}


@dataclass(frozen=True, kw_only=True)
class About:
    """What a release shows. These words are published as they are, and are not protected.

    Parameters
    ----------
    title
        A heading, such as "Taxi pickups in New York".
    noun
        What is counted, in the plural, such as "pickups".
    description
        A few sentences for readers who do not know the data.
    source
        Who collected the data, or where to read about it.
    period
        The time that the data covers, in words, such as "April to June 2024".
    """

    title: str | None = None
    noun: str | None = None
    description: str | None = None
    source: str | None = None
    period: str | None = None

    def __post_init__(self) -> None:
        for name, text in self.given.items():
            object.__setattr__(self, name, _one_line(name, text) or None)

    @property
    def given(self) -> dict[str, str]:
        return {name: text for name, text in asdict(self).items() if text is not None}

    def updated(self, other: "About") -> "About":
        """These words, but for those that ``other`` gives.

        Examples
        --------
        >>> About(title="Trips", noun="trips").updated(About(title=" Taxi  trips")).given
        {'title': 'Taxi trips', 'noun': 'trips'}
        """
        return replace(self, **other.given)


def _one_line(name: str, value: object) -> str:
    text = " ".join(checks.text(f"--{name}", value).split())
    if len(text) > _LONGEST[name]:
        raise GeodpError(f"--{name} takes at most {_LONGEST[name]:,} characters. Shorten it.")
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in text):
        raise GeodpError(f"--{name} holds a character that is not text. Type it again, in UTF-8.")
    return text
