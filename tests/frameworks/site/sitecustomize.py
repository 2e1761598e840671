"""Lets a limit on the size of files kill a worker in the middle of a write. Python ignores that signal."""

import resource
import signal

signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
