"""Runs before each example, to make its workers mortal and its attempts visible."""

import resource
import signal
import sys

# A limit on the size of files then kills a worker in the middle of a write. Python ignores that signal.
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

# A parked successor's output shows only once it is released.
if sys.argv[0].endswith("train.py"):
    print("a worker begins")
