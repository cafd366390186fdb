"""The command line. Each command parses, calls the library and prints; its module loads when it runs."""

import io
import os
import signal
import sys
from collections.abc import Sequence

from cyclopts import App, CycloptsError

from oddsmith import __version__
from oddsmith.errors import OddsmithError
from oddsmith.findings import Unsettled

COMMANDS = {
    "app": "Do the whole job in your browser, on this computer.",
    "demo": "Fit a model to the bundled HIV trial data.",
    "check": "Show how a file is read and what is wrong with it.",
    "cohort": "Build one row a patient from dated records, such as visits and results.",
    "fit": "Fit and validate a risk model, and write its report.",
    "predict": "Score patients with a saved model.",
    "validate": "Test a saved model on new patients.",
    "export": "Turn a saved model into a calculator, score card, workbook or SQL.",
    "sample-size": "Work out how many patients a study needs.",
    "reproduce": "Run the whole protocol of one of the two papers.",
    "faers": "Download FDA's adverse-event files and build a cohort from them.",
}

parser = App(
    name="oddsmith",
    help="From a patient table to a validated logistic risk model, a report and scored patients.",
    help_format="plaintext",
    version=__version__,
    result_action="return_value",
    suppress_keyboard_interrupt=False,
)
for position, (name, summary) in enumerate(COMMANDS.items()):
    parser.command(
        f"oddsmith.cli.{name.replace('-', '_')}:command", name=name, help=summary, sort_key=position
    )


def run(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit code."""
    try:
        parser(arguments, exit_on_error=False, print_error=False)
    except BrokenPipeError:
        # The reader, such as `head`, has all it wants. This stops Python failing again as it flushes.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except Unsettled as error:
        print(
            f"Error: {error}{error.to_paste(sys.argv[1:] if arguments is None else arguments)}",
            file=sys.stderr,
        )
        return 2
    except (OddsmithError, CycloptsError) as error:
        print(f"Error: {error}", file=sys.stderr)
        return 2
    except OSError as error:
        print(f"Error: {error.filename or 'a file'}: {error.strerror or error}.", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("Interrupted. Earlier output is unchanged.", file=sys.stderr)
        return 130
    return 0


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a legacy code page lacks most scripts
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that it cleans up as Ctrl-C does
    sys.exit(run())
