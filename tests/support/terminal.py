"""Runs a program in a terminal of its own."""
import os
import pty
import re
import select
import subprocess
import termios
import time

from programs import PATIENCE


class Terminal:
    def __init__(self, command, rows=24, columns=200, **options):
        self.master, slave = pty.openpty()
        termios.tcsetwinsize(slave, (rows, columns))
        self.process = subprocess.Popen(command, stdin=slave, stdout=slave, stderr=slave, start_new_session=True, **options)
        os.close(slave)
        self.unread = b""

    def type(self, text):
        os.write(self.master, text.encode())

    def expect(self, pattern):
        """Reads up to the next match, and returns its first group, or all of it."""
        deadline = time.monotonic() + PATIENCE
        while not (match := re.search(pattern.encode(), self.unread, re.S)):
            assert select.select([self.master], [], [], max(0, deadline - time.monotonic()))[0], self.unread
            self.unread += os.read(self.master, 1 << 16)
        self.unread = self.unread[match.end():]
        return match[match.re.groups and 1].decode()

    def close(self):
        self.process.kill()
        self.process.wait()
        os.close(self.master)
