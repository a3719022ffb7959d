"""The `wavesched` command. A build runs `cc` for every file, so that loads no other command."""

import sys

from wavesched.errors import InternalError, WaveschedError, one_line


def main() -> None:
    try:
        if sys.argv[1:2] == ["cc"]:
            from wavesched.cli.cc import cc

            cc(sys.argv[2:])
        else:
            from wavesched.cli.app import run

            run()
    except InternalError as error:
        print(f"wavesched: internal error, please report it: {error}", file=sys.stderr)
        sys.exit(3)
    except WaveschedError as error:
        print(f"wavesched: {one_line(error)}", file=sys.stderr)
        sys.exit(2)
