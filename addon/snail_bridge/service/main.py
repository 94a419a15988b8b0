"""The service's process: the listener, and leaving when nobody needs it."""

import json
import os
import socket
import sys
import threading
import time

from .. import datadir, declare, system
from ..settings import Settings
from .connection import Connection
from .state import Service

_IDLE_EXIT_S = 30 * 60
_TICK_S = 1
# Any account can connect, so those who have shown no token yet make way for each other.
_MAX_UNTRUSTED = 64


def main() -> None:
    # A transfer keeps many threads busy; a scene call should not wait the default 5 ms for each turn.
    sys.setswitchinterval(0.001)
    system.share_heaps()
    declare.load("service")
    settings = Settings(**json.loads(sys.argv[2]))
    listener = _listen(settings.port)
    service = Service(settings, listener.getsockname()[1])
    lock = system.try_lock(service.data.service_lock)
    if lock is None:
        sys.exit("another service is using this data directory")
    service.start()
    if private := _listen_privately(service):
        threading.Thread(target=_accept, args=(private, service), daemon=True).start()
    endpoint = {"port": service.port, "pid": os.getpid(), "machine": socket.gethostname(), "build": settings.build}
    datadir.save(service.data.endpoint, endpoint)
    threading.Thread(target=_accept, args=(listener, service), daemon=True).start()
    while not service.stopping.wait(_TICK_S):
        service.check_files()
        if service.idle_s() > _IDLE_EXIT_S:
            service.blender.stop(keep=True)
            break
    if service.has_lost_files:
        time.sleep(_TICK_S)  # This may be the beginning of a wipe.
        service.confirm_owner()
        service.close(for_update=True)
    service.confirm_owner()
    service.data.endpoint.unlink(missing_ok=True)
    _remove_sockets(service)
    if service.claim:
        service.claim.release()
    os._exit(0)


def _listen(port: int) -> socket.socket:
    """Listen on port, or on any free one when it is taken: the endpoint file says which."""
    listener = socket.socket()
    listener.setsockopt(socket.SOL_SOCKET, getattr(socket, "SO_EXCLUSIVEADDRUSE", socket.SO_REUSEADDR), 1)
    try:
        listener.bind(("127.0.0.1", port))
    except OSError as error:
        print(f"port {port} is not free ({error.strerror}); taking another")
        listener.bind(("127.0.0.1", 0))
    listener.listen(128)
    return listener


def _listen_privately(service: Service) -> socket.socket | None:
    """Also listen on a Unix socket, named after this run, in the folder that only this account can enter.

    Reaching it proves who listens, which saves a client that has been here before the round trip of hello.
    """
    if sys.platform == "win32" or not system.is_private(service.data.state):
        return None
    _remove_sockets(service)
    path, listener = str(service.data.state / f"{service.run}.sock"), socket.socket(socket.AF_UNIX)
    try:
        listener.bind(path)
    except OSError:  # The path is too long, or the file system has no sockets.
        listener.close()
        return None
    listener.listen(128)
    service.socket = path
    return listener


def _remove_sockets(service: Service) -> None:
    for path in service.data.state.glob("*.sock"):
        path.unlink(missing_ok=True)


def _accept(listener: socket.socket, service: Service) -> None:
    untrusted: list[Connection] = []
    while True:
        try:
            sock, _ = listener.accept()
        except OSError as error:
            print("accept:", error)
            time.sleep(0.1)
            continue
        untrusted = [other for other in untrusted if not other.trusted and not other.outbox.closed]
        if len(untrusted) >= _MAX_UNTRUSTED:
            untrusted.pop(0).outbox.close()
        untrusted.append(Connection(sock, service))
        threading.Thread(target=untrusted[-1].serve, daemon=True).start()
