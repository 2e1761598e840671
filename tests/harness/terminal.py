"""A command on a pseudo-terminal, and what that terminal would show."""

import contextlib
import fcntl
import os
import re
import struct
import subprocess
import termios
import threading

from tests.harness.tools import wait_for


class Terminal:
    def __init__(self, *command, env=None, columns=100, **options):
        self.columns, self.received = columns, b""
        self.master, self.device = os.openpty()
        self.resize(24, columns)
        self.process = subprocess.Popen(
            ["setsid", "--ctty", *map(str, command)],
            stdin=self.device,
            stdout=self.device,
            stderr=self.device,
            env=os.environ | {"TERM": "xterm", "NO_COLOR": ""} | (env or {}),
            **options,
        )
        os.close(self.device)
        self.reader = threading.Thread(target=self.read, daemon=True)
        self.reader.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.finish()
        os.close(self.master)

    def read(self):
        with contextlib.suppress(OSError):
            while chunk := os.read(self.master, 65536):
                self.received += chunk

    def resize(self, rows, columns):
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def type(self, text):
        os.write(self.master, text.encode())

    @property
    def screen(self):
        """With its scrollback. It knows the few sequences that mlt sends, and shows any other as text."""
        rows, row, column = [[]], 0, 0
        for token in re.findall(r"\x1b\[[0-9;]*[AKm]|.|\n", self.received.decode(errors="replace")):
            if token == "\n" or (len(token) == 1 and token != "\r" and column == self.columns):
                row, column = row + 1, 0
                rows += [[]] * (row == len(rows))
            if token == "\r":
                column = 0
            elif token == "\x1b[A":
                row -= 1
            elif token == "\x1b[K":
                del rows[row][column:]
            elif len(token) == 1 and token != "\n":
                rows[row][column : column + 1] = [token]
                column += 1
        return "\n".join(map("".join, rows)).strip("\n")

    def wait_for(self, pattern):
        return wait_for(lambda: re.search(pattern, self.screen), lambda: f"{pattern} in:\n{self.screen[-3000:]}", 60)

    def finish(self):
        status = self.process.wait(60)
        self.reader.join(10)
        return status
