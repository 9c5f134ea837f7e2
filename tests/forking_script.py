"""The text of the executables that pass their call on to forking.py's server.

It imports only what is built in, since `os` and `socket` would double the time that it takes.
"""

import _socket
import marshal
import posix
import sys


def run(address, installed):
    env = {
        name.decode(errors="surrogateescape"): value.decode(errors="surrogateescape")
        for name, value in posix.environ.items()
    }
    # A fork can take neither Python's start-up settings nor a terminal from its caller.
    if any(name.startswith("PYTHON") for name in env) or any(map(posix.isatty, (0, 1, 2))):
        posix.execv(installed, [installed, *sys.argv[1:]])
    request = {"script": installed, "argv": sys.argv, "cwd": posix.getcwd(), "env": env}
    streams = b"".join(number.to_bytes(4, sys.byteorder) for number in (0, 1, 2))
    server = _socket.socket(_socket.AF_UNIX)
    server.connect(address)
    server.sendmsg([b"."], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, streams)])
    server.sendall(marshal.dumps(request))
    code = int(server.recv(16))
    if code < 0:
        posix.kill(posix.getpid(), -code)
    posix._exit(code)
