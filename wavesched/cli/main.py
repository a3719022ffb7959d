"""The `wavesched` command. A build runs `cc` for every file, so that loads no other command."""

import sys

from wavesched.errors import InternalError, WaveschedError, one_line
from wavesched.terminal import complain, with_readable_names


def main() -> None:
    try:
        if sys.argv[1:2] == ["cc"]:
            from wavesched.cli.cc import cc

            cc(sys.argv[2:])
        else:
            from wavesched.cli.app import run

            run()
    except InternalError as error:
        complain(f"internal error, please report it: {error}")
        sys.exit(3)
    except WaveschedError as error:
        complain(one_line(with_readable_names(str(error))))
        sys.exit(2)
