"""The `beamstep` command. A subcommand imports its work only when it runs, so --help is quick."""

import sys
from collections.abc import Sequence

from beamstep.command.parser import build_parser


def main(argv: Sequence[str] | None = None) -> int:
    """Return 0 on success and 1 on bad input. A wrong command line exits with 2."""
    arguments = build_parser().parse_args(argv)
    try:
        arguments.run(arguments)
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        return 1
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except (ValueError, TypeError) as error:
        return _fail(str(error))
    except MemoryError as error:
        return _fail(f"Out of memory. {error}")
    except KeyboardInterrupt:
        return _fail("Interrupted.", 130)
    return 0


def _fail(message: str, status: int = 1) -> int:
    print("beamstep: error:", *message.splitlines(), file=sys.stderr)
    return status
