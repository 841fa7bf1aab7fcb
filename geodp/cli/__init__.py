"""The command line. Each command is a module, imported only when it runs."""

import atexit
import gc
import io
import logging
import os
import signal
import sys
import traceback
import warnings
from collections.abc import Sequence
from typing import Any

from cyclopts import App, CycloptsError, Group, Parameter

from geodp.cli.arguments import tokenized, usage_error
from geodp.domain.errors import GeodpError, spelled_as
from geodp.domain.spelling import FLAGS
from geodp.domain.urls import redacted
from geodp.memory import naming_lack_of_memory
from geodp.version import __version__

_HELP = """Publish location data safely, with differential privacy.

New here? Run `geodp demo`. For your own file, start with `geodp inspect FILE`, which prints the
`geodp build` command to run next. Everything after the build works from the release alone, and
costs no privacy."""

_COMMANDS = {
    "Make a release": {
        "demo": "Build a private map of sample data. Needs no arguments.",
        "build": "Turn points into a private release.",
        "run": "Run a batch job from a TOML file.",
        "combine": "Join releases of one place, such as a month's days, into one.",
    },
    "Use a release": {
        "query": "Count the points in a box, a circle or polygons.",
        "info": "Show a release's guarantee, in numbers and in plain words.",
        "export": "Write map tiles, rasters, GIS layers or a picture.",
        "serve": "Serve a web map, a query API and tiles.",
    },
    "Choose and track a budget": {
        "explain": "Show what a budget means and the error to expect.",
        "ledger": "List what has been spent, and set caps.",
        "mechanisms": "List the published alternatives to the default mechanism.",
    },
    "NOT private: these look at exact data": {
        "inspect": "Show what geodp reads in a file.",
        "compare": "Compare mechanisms on public or synthetic data.",
        "audit": "Test geodp itself for leaks.",
    },
}


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command. Exit with status 2 after the user's mistake, and 130 after Ctrl-C."""
    if arguments is None:
        # Full collections, during imports and at exit, would be a third of a short command.
        gc.set_threshold(200_000)
        atexit.register(gc.freeze)
        # The matrices here are small, and idle BLAS threads spin on the cores that read points.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        _redact_libraries()
    if isinstance(sys.stdout, io.TextIOWrapper):  # Windows pipes and cron may have no ε.
        sys.stdout.reconfigure(errors="backslashreplace")
    log, handler = logging.getLogger("geodp"), logging.StreamHandler()
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    # Unwinding removes drafts and spill files, which the default action would leave behind.
    on_terminate = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    tokens = tokenized(sys.argv[1:] if arguments is None else arguments)
    try:
        with spelled_as(FLAGS), naming_lack_of_memory():
            _app(tokens)(tokens, exit_on_error=False, print_error=False)
        sys.stdout.flush()
    except (GeodpError, CycloptsError) as error:
        with spelled_as(FLAGS):
            message = usage_error(error) if isinstance(error, CycloptsError) else str(error)
        print(f"Error: {redacted(str(message))}", file=sys.stderr)
        note = getattr(error, "private_note", None)
        if note and (sys.stderr.isatty() or tokens[:1] == ["inspect"]):
            print(f"NOT private: {note}", file=sys.stderr)
        sys.exit(2)
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    except BrokenPipeError:  # The reader has had enough, as `head` does.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    finally:
        signal.signal(signal.SIGTERM, on_terminate)
        log.removeHandler(handler)


def _redact_libraries() -> None:
    """Keep the secrets of URLs out of every library's log and warnings, and out of tracebacks."""

    class Record(logging.LogRecord):
        def __init__(self, *terms: Any, **named: Any) -> None:
            super().__init__(*terms, **named)
            if self.exc_info:
                self.exc_text = redacted("".join(traceback.format_exception(*self.exc_info)))

        def getMessage(self) -> str:
            return redacted(super().getMessage())

    def report(*crash: Any) -> None:
        sys.stderr.write(redacted("".join(traceback.format_exception(*crash))))

    logging.setLogRecordFactory(Record)
    sys.excepthook, formatted = report, warnings.formatwarning
    warnings.formatwarning = lambda *terms, **named: redacted(formatted(*terms, **named))


def _app(tokens: list[str]) -> App:
    app = App(
        name="geodp",
        help=_HELP,
        version=__version__,
        default_parameter=Parameter(negative=(), show_default=False),
        result_action="return_value",
    )
    for order, (title, commands) in enumerate(_COMMANDS.items()):
        group = Group(title, sort_key=order)
        for rank, (name, line) in enumerate(commands.items()):
            # The command that runs takes its longer help from its own docstring.
            text = None if tokens[:1] == [name] else line
            app.command(f"geodp.cli.{name}:{name}", name, help=text, group=group, sort_key=rank)
    app["--help"].group = app["--version"].group = Group("Options", sort_key=len(_COMMANDS))
    return app
