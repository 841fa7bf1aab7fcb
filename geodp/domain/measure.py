"""What the entries of a table count."""

from dataclasses import dataclass

COUNTS = ("rows", "people")


@dataclass(frozen=True)
class Measure:
    """Rows or distinct people and, beside rows, the sum of a value clamped to a public range."""

    count: str = "rows"
    value_range: tuple[float, float] | None = None
