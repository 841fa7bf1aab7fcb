"""Rewrite docs/cli.md from the command line's own help: python .ci/cli_reference.py"""

import re
import textwrap
from pathlib import Path

from geodp.cli import _app

INTRO = """# Command line

This page lists every command and option, and `geodp COMMAND --help` explains each. It is written by
`python .ci/cli_reference.py`.

Negative numbers need no quoting. The exit status is 0 on success and 2 after a mistake in the
options or the input. `GEODP_HOME` moves the [ledger](ledger.md), and `TMPDIR` the
[spill files](scaling.md)."""


def listed(section: str) -> list[str]:
    """Shorten one command's help to its heading, purpose, usage and groups of options."""
    introduction, *groups = re.split(r"^\*\*(.*)\*\*:$", section, flags=re.MULTILINE)
    heading, usage, purpose = re.findall(r"^[^`\n].*", introduction, re.MULTILINE)
    lines = []
    for title, entries in zip(groups[::2], groups[1::2], strict=True):
        if options := re.findall(r"^\* `(?:[A-Z]+, )?(--[\w-]+)", entries, re.MULTILINE):
            label = "" if title == "Parameters" else f"{title}: "
            line = f"- {label}{', '.join(f'`{option}`' for option in options)}"
            lines.append(textwrap.fill(line, 100, subsequent_indent="  ", break_on_hyphens=False))
    return [heading, f"`{usage}`\n\n{purpose}", "\n".join(lines)]


text = _app([]).generate_docs(include_hidden=False)
sections = re.split(r"^(?=#+ geodp )", text, flags=re.MULTILINE)[1:]
parts = [INTRO, *(part for section in sections for part in listed(section) if part)]
Path(__file__).parents[1].joinpath("docs", "cli.md").write_text("\n\n".join(parts) + "\n")
