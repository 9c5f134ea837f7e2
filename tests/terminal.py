"""Running a program at a terminal."""

import contextlib
import fcntl
import os
import pty
import re
import select
import struct
import subprocess
import termios
import time


class Terminal:
    def __init__(self, agent, *argv, lines=24):
        self._master, slave = pty.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("4H", lines, 80, 0, 0))
        self.process = subprocess.Popen(
            argv,
            cwd=agent.path,
            env=agent.team.env | {"TERM": "xterm"} | agent.env,
            stdin=slave,
            stdout=slave,
            stderr=slave,
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )
        agent.team.processes.append(self.process)
        os.close(slave)
        self._seen = b""

    @property
    def raw(self):
        return self._seen.decode(errors="replace")

    @property
    def text(self):
        return re.sub(r"\x1b\[[0-?]*[@-~]|\r", "", self.raw)

    def type(self, keys):
        os.write(self._master, keys.encode())

    def until(self, words=None):
        """Reads until they have been shown, or to the end."""
        deadline = time.monotonic() + 30
        with contextlib.suppress(OSError):  # as Linux says that the program has gone
            while words is None or words not in self.text:
                assert select.select([self._master], [], [], deadline - time.monotonic())[0], (
                    self.text
                )
                if not (more := os.read(self._master, 65536)):
                    break
                self._seen += more
        assert words is None or words in self.text, self.text
        return self.text
