"""Joins an SSH session's standard streams to the service's port, for a host that forbids port forwarding.

On a cluster it is also given the login node that has the service, and goes there with ssh if the session is on another.
"""

import contextlib
import os
import shlex
import socket
import sys
import threading

_SSH = ("ssh", "-T", "-x", "-oBatchMode=yes", "-oConnectTimeout=10", "-oServerAliveInterval=10", "--")


def main() -> None:
    node = sys.argv[3] if len(sys.argv) > 3 else socket.gethostname()
    if node != socket.gethostname():
        os.execvp("ssh", [*_SSH, node, shlex.join([sys.executable, *sys.orig_argv[1:-1]])])
    try:
        service = socket.create_connection(("127.0.0.1", int(sys.argv[2])))
    except OSError:
        os.write(1, b"\nSNAIL closed\n")
        return
    service.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    output = sys.stdout.buffer
    output.write(b"\nSNAIL open\n")
    output.flush()
    threading.Thread(target=_send, args=(service,), daemon=True).start()
    with contextlib.suppress(OSError):
        while data := service.recv(1 << 18):
            output.write(data)
            output.flush()
    os._exit(0)


def _send(service: socket.socket) -> None:
    with contextlib.suppress(OSError):
        while data := os.read(0, 1 << 18):
            service.sendall(data)
    os._exit(0)
