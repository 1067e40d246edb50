"""The `myna` command: hands the process over to the program inside the package.

It lies outside the package and shuns pathlib, since importing either takes longer than starting the program.
"""

import os
import signal
import sys


def main() -> None:
    # Python ignores these, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(os.path.dirname(__file__) + "/myna/lib/myna", ["myna", *sys.argv[1:]])  # noqa: PTH120


if __name__ == "__main__":
    main()
