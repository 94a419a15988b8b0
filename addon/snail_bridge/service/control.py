"""Commands about the service itself and the Blender that it runs."""

import contextlib
import os
import platform
import shutil
import socket
import subprocess
import tempfile
import time
from typing import Annotated, Any

from .. import PROTOCOL, system
from ..declare import Effect, Runs, command
from ..errors import Code, CommandError
from ..hints import Command, Option, hintf
from ..schema import Length
from ..wire import Json
from .blenders import HEADLESS, Blender
from .state import PACKAGE, Call


@command(skill=None, effect=Effect.READ, runs=Runs.INLINE)
def ping(call: Call) -> Json:
    """Report on the service, its machine and its Blender, without waiting for Blender."""
    service, project = call.service, call.request.frame.get("project")
    twin = service.twins.folder(project, claim=False)
    disk = shutil.disk_usage(service.data.files)
    headless = {"path": service.settings.blender, "version": service.settings.blender_version}
    blenders = [{**headless, **service.blender.to_json()}, *(w.to_json() for w in list(service.windows.values()))]
    chosen = HEADLESS
    with contextlib.suppress(CommandError):
        chosen = service.choose(call.request).name
    return {
        "service": {
            "build": service.settings.build,
            "protocol": PROTOCOL,
            "commands": sorted(service.catalog),
            "pid": os.getpid(),
            "port": service.port,
            "wanted_port": service.settings.port,
            "uptime_s": round(time.monotonic() - service.started),
            "python": service.settings.python,
            "clients": len(service.clients),
            "running": sorted(set(service.running().values())),
        },
        "machine": {
            "name": socket.gethostname(),
            "system": f"{platform.system()} {platform.machine()}",
            "cpus": os.cpu_count(),
            "data_directory": str(service.data.root),
            "free_bytes": disk.free,
            "total_bytes": disk.total,
            "exposed": not system.is_private(service.data.state),
        },
        "blender": next((report for report in blenders if report["name"] == chosen), blenders[0]),
        "blenders": blenders,
        "twin": {"path": str(twin), "exists": twin.is_dir()},
        "traffic": service.traffic.to_json(),
    }


@command(skill=None, effect=Effect.WRITE, runs=Runs.INLINE)
def cancel(
    call: Call,
    id: Annotated[str, "An earlier request of the same session."],
    interrupt: Annotated[bool, "Also stop its render, if the headless Blender has started on one."] = False,
) -> Json:
    """Withdraw a request. A scene command that has started runs to its end, unless it is an interrupted render."""
    request = call.service.sessions.find(call.request.frame["session"], id)
    if request:
        request.cancelled.set()
        if interrupt:
            call.service.blender.interrupt(request)
    blenders = [call.service.blender, *call.service.windows.values()]
    return {"withdrawn": request is not None and any(blender.withdraw(request) for blender in blenders)}


@command(skill="host", effect=Effect.DESTRUCTIVE, runs=Runs.SERVICE, outside=True)
def restart_blender(call: Call) -> Json:
    """Stop a runaway or stalled headless Blender and start it again from its recovery copy.

    Edits made since that copy are lost; the next scene command fails once with Restarted and lists them.
    """
    return {"restarted": call.service.blender.restart()}


@command(skill=None, effect=Effect.DESTRUCTIVE, runs=Runs.INLINE, outside=True)
def shutdown(
    call: Call,
    discard: Annotated[bool, "Drop unsaved edits."] = False,
    for_update: Annotated[bool, "Leave jobs running and keep the scene for the next service."] = False,
) -> Json:
    """Stop the service and its Blender. Refused while jobs run or edits are unsaved."""
    service = call.service
    if not for_update:
        if running := sorted(set(service.running().values())):
            raise CommandError(Code.IN_USE, f"still running: {', '.join(running)}", "wait for that or cancel it")
        if not discard and (unsaved := [d["file"] or "the scene" for d in service.documents() if d.get("unsaved")]):
            drop = Command("down").with_options(Option("discard"))
            hint = hintf("save them with {}, or drop them with {}", Command("call", "save_file"), drop)
            raise CommandError(Code.UNSAVED, f"{unsaved[0]} has unsaved edits", hint)
        service.data.mark_taken_down()
    service.close(for_update)
    call.afterwards = service.stopping.set
    return {"stopped": True}


@command(skill=None, effect=Effect.WRITE, runs=Runs.INLINE)
def attach(call: Call, name: Annotated[str, Length(1, 100)], about: dict[str, Any]) -> Json:
    """Sent by a Blender. From then on the connection carries commands to it. A name that is taken gets a number."""
    service = call.service
    if not (isinstance(about.get("instance"), str) and isinstance(about.get("document"), dict)):
        raise CommandError(Code.BAD_REQUEST, 'about needs an "instance" and a "document"')
    service.clients.discard(call.outbox)
    blender: Blender = service.blender
    if "recovered" not in about:
        blender = _add_window(service.windows, name)

    def listen() -> None:
        try:
            blender.listen(about, call.reader, call.outbox)
        finally:
            service.windows.pop(blender.name, None)

    call.afterwards = listen
    return {"name": blender.name}


def _add_window(windows: dict[str, Blender], name: str) -> Blender:
    window, number = Blender(name), 1
    # Two may attach at once, and setdefault gives a name to only one of them.
    while window.name == HEADLESS or windows.setdefault(window.name, window) is not window:
        number += 1
        window.name = f"{name}-{number}"
    return window


_INSTALL = """
import sys, bpy
bpy.ops.preferences.addon_install(filepath=sys.argv[-1], overwrite=True)
bpy.ops.preferences.addon_enable(module="snail_bridge")
settings = bpy.context.preferences.addons["snail_bridge"].preferences
settings.data_directory = sys.argv[-2]
if sys.argv[-4]:
    settings.program, settings.program_directory = sys.argv[-4:-2]
bpy.ops.wm.save_userpref()
"""


@command(skill=None, effect=Effect.WRITE, runs=Runs.SERVICE, outside=True)
def install_addon(
    call: Call,
    program: Annotated[str, "The snail on this machine that the render panel is to run."] = "",
    program_directory: Annotated[str, "Its data directory, if that is not the service's."] = "",
) -> Json:
    """Install and enable this add-on in the account's own Blender, so that it attaches when it opens a window."""
    settings = call.service.settings
    with tempfile.TemporaryDirectory() as folder:
        archive = shutil.make_archive(os.path.join(folder, PACKAGE.name), "zip", PACKAGE.parent, PACKAGE.name)
        argv = [settings.blender, "--background", "--python-exit-code", "1", "--python-expr", _INSTALL]
        argv += ["--", program, program_directory, settings.data, archive]
        done = subprocess.run(argv, capture_output=True, timeout=120)
    if done.returncode:
        said = (done.stdout + done.stderr).decode(errors="replace").strip()[-500:]
        raise CommandError(
            Code.FAILED, f"Blender did not install it: {said}", "install the zip from Blender's preferences"
        )
    return {"installed_in": settings.blender, "next": "open Blender there, or restart it if it is open"}
