"""Members of nested records, named by dotted paths."""

from collections.abc import Mapping
from typing import Any

from geodp.sources.names import folded


def member_at(value: Any, name: str) -> Any:
    """The member at a dotted path. A key may itself have dots, and its case does not matter.

    Examples
    --------
    >>> member_at({"Vehicle": {"gps.lon": 2.5}}, "vehicle.gps.lon")
    2.5
    """
    if not isinstance(value, dict | Mapping):
        return None
    if name in value:
        return value[name]
    wanted = folded(name)
    for key, member in value.items():
        if (own := folded(str(key))) == wanted:
            return member
        if wanted.startswith(f"{own}."):
            exact = name.startswith(f"{key}.")
            found = member_at(
                member, name[len(str(key)) + 1 :] if exact else wanted[len(own) + 1 :]
            )
            if found is not None:
                return found
    return None
