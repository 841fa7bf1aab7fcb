"""Finding values from the data in a public list of labels."""

import re
import unicodedata
from collections.abc import Sequence


class LabelIndex:
    """Matches a value however a file stores it.

    Spaces around it, leading zeros and a trailing ".0" do not matter, nor does case, except between
    labels that differ in nothing else.

    Examples
    --------
    >>> index = LabelIndex(["cash", "01001"])
    >>> [index.find(value) for value in (b" Cash", 1001.0, "card")]
    [0, 1, -1]
    """

    def __init__(self, labels: Sequence[str]) -> None:
        self._exact = {label: position for position, label in enumerate(labels)}
        self._loose = {_loosely(label): self._exact[label] for label in reversed(labels)}

    def find(self, value: object) -> int:
        """The position of a value's label, or -1 if it is not listed."""
        text = (value.decode(errors="replace") if isinstance(value, bytes) else str(value)).strip()
        return self._exact[text] if text in self._exact else self._loose.get(_loosely(text), -1)


def _loosely(text: str) -> str:
    folded = unicodedata.normalize("NFC", text.strip()).casefold()
    return re.sub(r"^(-?)0*(\d+)(?:\.0+)?$", r"\1\2", folded)
