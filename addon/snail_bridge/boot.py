"""Brings the service up. snail runs this inside Blender, from the add-on's zip, to reach Blender's own Python.

It prints one line, "SNAIL reply" and JSON, because login scripts and Blender print other things too.
"""

import base64
import contextlib
import json
import os
import shutil
import socket
import sys
import time
import zipfile
from dataclasses import asdict
from pathlib import Path
from typing import IO, Any

from . import datadir, login_nodes, system, wire
from .client import Client
from .datadir import DataDir
from .errors import Code, CommandError, explain
from .settings import Settings
from .wire import Json

OLDEST_BLENDER = (3, 4)
_KEEP_OLD_ADDONS_S = 30 * 86400


def main() -> None:
    import bpy

    try:
        if bpy.app.version < OLDEST_BLENDER:
            raise CommandError(Code.UNSUPPORTED, f"Blender {bpy.app.version_string} is too old", "install 3.4 or newer")
        request = json.loads(base64.b64decode(os.environ.pop("SNAIL_BOOT")))
        reply = wire.success(start(Path(os.environ.pop("SNAIL_ZIP")).resolve(), **request))
    except Exception as error:
        reply = wire.failure(explain(error))
    print("\nSNAIL reply", json.dumps(reply), flush=True)


def start(archive: Path, *, start: bool, unless_down: bool, over_ssh: bool, accept: list[str], **chosen: Any) -> Json:
    """Have a service running whose build has every word in accept, and say how to reach it. chosen are its settings.

    Without start it only looks, and says nothing if there is no service. With unless_down it does the same on a
    machine that was taken down.
    """
    data = DataDir(archive.parent.parent)
    data.create()
    is_cluster = bool(chosen.get("slurm"))
    with boot_lock(data):
        may_start = start and not (unless_down and data.taken_down.exists())
        if is_cluster:
            relay = python_argv(_unpack(archive), "relay") if over_ssh else []
            if elsewhere := login_nodes.reach(data, relay, set(accept), may_start):
                return _way_to(data, relay, *elsewhere)
        running = find(data)
        if may_start and not (running and set(accept) <= set(running.hello["build"].split())):
            if running:
                with contextlib.suppress(OSError, EOFError):
                    running.call("shutdown", {"for_update": True})
            running = launch(data, _unpack(archive), **chosen)
        if running is None:
            return {}
        running.sock.close()
        node = socket.gethostname() if is_cluster else ""
        return _way_to(data, python_argv(_unpack(archive), "relay"), node, running.hello["port"])


def _way_to(data: DataDir, relay: list[str], node: str, port: int) -> Json:
    """node is the login node that has the service, if the host is a cluster."""
    if sandbox := os.environ.get("FLATPAK_ID"):
        relay = ["flatpak", "run", f"--command={relay[0]}", sandbox, *relay[1:]]
    return {"port": port, "node": node, "token": data.token(), "relay": [*relay, str(port), *filter(None, [node])]}


def boot_lock(data: DataDir) -> IO[bytes]:
    """The lock that is held while a service is looked for and started."""
    return datadir.lock(data.state / "boot.lock", 90, "another snail has been starting the service for 90 s")


def python_argv(code: Path, module: str, *arguments: str) -> list[str]:
    """The command line that runs main() of one of the add-on's modules in Blender's Python, without Blender."""
    script = f"import sys; sys.path.insert(0, sys.argv[1]); import snail_bridge.{module} as m; m.main()"
    return [sys.executable, "-I", "-u", "-X", "utf8", "-c", script, str(code), *arguments]


def find(data: DataDir) -> Client | None:
    try:
        return Client(data)
    except (OSError, CommandError):  # A damaged note of the endpoint leads nowhere either.
        return None


def _unpack(archive: Path) -> Path:
    """Each build has a folder of its own, so an update never changes the code under a running worker."""
    folder = archive.with_suffix("")
    with zipfile.ZipFile(archive) as contents:
        # A cluster's purge of old files may have taken just some.
        for member in contents.infolist():
            path = folder / member.filename
            if not path.exists() or path.stat().st_size != member.file_size:
                contents.extract(member, folder)
    for other in archive.parent.iterdir():
        if other in (archive, folder):
            os.utime(other)
        elif time.time() - other.stat().st_mtime > _KEEP_OLD_ADDONS_S:
            shutil.rmtree(other, ignore_errors=True) if other.is_dir() else other.unlink()
    return folder


def launch(data: DataDir, code: Path, **chosen: Any) -> Client:
    """Start a service for this Blender. chosen are its other settings."""
    import bpy

    from .blender import ocio

    if claim := login_nodes.take(data, is_cluster=bool(chosen.get("slurm"))):
        chosen["claim"] = str(claim.path)
    free = system.wait_for_lock(data.service_lock, 10)
    if free is None:
        other = datadir.load(data.endpoint)
        raise CommandError(
            Code.IN_USE,
            f"the service of {data.root} does not answer (process {other.get('pid')} on {other.get('machine')})",
            "end that process, or give this host a data_directory of its own in hosts.yaml",
        )
    free.close()
    data.endpoint.unlink(missing_ok=True)
    data.taken_down.unlink(missing_ok=True)
    data.drop_exposed_token()
    log = data.state / "service.log"
    if log.exists():
        system.replace(log, log.with_suffix(".previous.log"))
    settings = Settings(str(data.root), bpy.app.binary_path, bpy.app.version_string, **chosen)
    argv = python_argv(code, "service.main", json.dumps(asdict(settings)))
    process = system.spawn(argv, log, ocio.environment(), detached=True)
    deadline = time.monotonic() + 30
    while process.poll() is None and time.monotonic() < deadline:
        if running := find(data):
            return running
        time.sleep(0.01)
    process.kill()
    raise CommandError(Code.UNAVAILABLE, f"the service did not start: {system.tail(log, 5)}", f"read {log} there")
