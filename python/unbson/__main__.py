"""The `unbson` command, which the wheel installs. It is the same code as the binary's."""

import signal
import sys

from . import _native


def main() -> int:
    # Python's own handler would wait until the command has ended.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.run(["unbson", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
