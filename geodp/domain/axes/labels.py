"""Finding values from the data in a public list of labels."""

import re
import unicodedata
from collections.abc import Sequence

_GROUPED = r"[1-9]\d{0,2}(?:[,.'\s]\d{3})+"


class LabelIndex:
    """Matches a value however a file stores it.

    Spaces around it, leading zeros and a trailing ".0" do not matter, nor does case, except between
    labels that differ in nothing else. Thousands separators are dropped as a last resort.

    Examples
    --------
    >>> index = LabelIndex(["cash", "01001"])
    >>> [index.find(value) for value in (b" Cash", 1001.0, "1,001", "card")]
    [0, 1, 1, -1]
    """

    def __init__(self, labels: Sequence[str]) -> None:
        self._exact = {label: position for position, label in enumerate(labels)}
        self._loose = {_loosely(label): self._exact[label] for label in reversed(labels)}

    def find(self, value: object) -> int:
        """The position of a value's label, or -1 if it is not listed."""
        text = (value.decode(errors="replace") if isinstance(value, bytes) else str(value)).strip()
        if text in self._exact:
            return self._exact[text]
        if (key := _loosely(text)) not in self._loose and re.fullmatch(_GROUPED, key):
            key = re.sub(r"\D", "", key)
        return self._loose.get(key, -1)


def _loosely(text: str) -> str:
    folded = unicodedata.normalize("NFC", text.strip()).casefold()
    return re.sub(r"^(-?)0*(\d+)(?:\.0+)?$", r"\1\2", folded)
