"""How a message names an option: as a flag on the command line, and otherwise as a keyword.

Messages are written once, with flags such as ``--max-points``. They are respelled when shown.
"""

import re
from contextvars import ContextVar
from dataclasses import dataclass

_NUMBER = r"-?\d+(?:\.\d+)?(?:e[-+]?\d+)?"
_PLACEHOLDER = r"[A-Z]+"
_BARE = rf"(?:{_NUMBER}|{_PLACEHOLDER})"
_WORDS = "row|people|private|yes|no|dmy|mdy|ymd|point|comma|processes"
_TEXT = rf"{_WORDS}|[A-Za-z]+[-:,/\d][\w,/-]*\w"
_END = r"(?=[.,;:?)]*(?:\s|$))"
_QUOTED = r"""`[^`]*`|\[--[^\]]*\]|(?<!\w)'(?:\\.|[^'\\])*'|(?<!\w)"(?:\\.|[^"\\])*\""""
_OPTION = (
    r"(?<![^\s(])--(?P<name>[a-z][a-z\d]*(?:-[a-z]+)*)"
    rf"(?: (?:(?P<bare>{_BARE}(?: {_BARE})*)|(?P<text>{_TEXT})))?{_END}"
)


@dataclass(frozen=True)
class Spelling:
    """The way in which a caller names options.

    Attributes
    ----------
    flags
        The options that the caller gives as flags; None for all.
    typed
        Text that the caller gave, which is left alone wherever a message repeats it. So is
        anything in quotes or backticks, and a list of flags in square brackets.

    Examples
    --------
    >>> Spelling().apply("--max-points needs --user COLUMN, not --unit row.")
    '`max_points` needs `user=COLUMN`, not `unit="row"`.'
    """

    flags: tuple[str, ...] | None = ()
    typed: tuple[str, ...] = ()

    def apply(self, message: str) -> str:
        """Respell the options in a message, with the values that it suggests for them."""
        if self.flags is None:
            return message
        return re.sub(
            "|".join([*map(re.escape, self.typed), _QUOTED, _OPTION]), self._respelled, message
        )

    def _respelled(self, found: re.Match[str]) -> str:
        if found["name"] is None or found["name"] in (self.flags or ()):
            return found[0]
        keyword = found["name"].replace("-", "_")
        if found["text"]:
            return f'`{keyword}="{found["text"]}"`'
        if bare := found["bare"]:
            value = f"[{', '.join(bare.split())}]" if " " in bare else bare
            return f"`{keyword}={value}`"
        return f"`{keyword}`"


KEYWORDS, FLAGS = Spelling(), Spelling(flags=None)
CURRENT = ContextVar("spelling", default=KEYWORDS)


def spelled(message: str) -> str:
    """A message with its options as the current caller spells them."""
    return CURRENT.get().apply(message)
