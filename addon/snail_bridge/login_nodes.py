"""A cluster's login nodes share one data directory, and only one of them may run its service.

A file lock does not settle which: on some cluster file systems it holds only on its own node, and on others it
outlives a node that has died. So the service holds a claim, a numbered file in state/claims that has its node's name.
The highest number counts. The service keeps touching its claim, and exits when that is no longer there.
"""

import contextlib
import errno
import os
import secrets
import socket
import subprocess
from dataclasses import dataclass
from pathlib import Path

from . import datadir, system
from .datadir import DataDir
from .errors import Code, CommandError

RENEW_EVERY_S = 2
_LAPSES_AFTER_S = 30
_PATIENCE_S, _PAUSE_S = 45, 0.2
# Those that a service, its Blender and its own workers hold for as long as they live.
_LOCKS = ("state/service.lock", "state/recovery/lock", "jobs/*/workers/*.lock", "batches/*/workers/*.lock")


@dataclass(frozen=True)
class Claim:
    path: Path

    def renew(self) -> bool:
        """False if another has taken over. A disk that only has trouble says nothing about that."""
        try:
            os.utime(self.path)
        except OSError as error:
            return error.errno not in (errno.ENOENT, errno.ESTALE)
        return True

    def release(self) -> None:
        with contextlib.suppress(OSError):
            os.utime(self.path, (0, 0))

    def asked_to_leave(self, kind: str) -> bool:
        """It lists the folder, since NFS remembers for a minute that a name was absent."""
        return self.request(kind) in self.path.parent.glob(f"*.{kind}")

    def request(self, kind: str) -> Path:
        """The file with which another node asks for the service: to "move" it, or to "replace" it by another build."""
        return self.path.with_suffix(f".{kind}")


@dataclass(frozen=True)
class Owner:
    claim: Claim
    node: str
    has_lapsed: bool

    @property
    def runs_elsewhere(self) -> bool:
        return self.node != socket.gethostname() and not self.has_lapsed


def _folder(data: DataDir) -> Path:
    return data.state / "claims"


def _highest(data: DataDir) -> int:
    return max((int(path.name) for path in _folder(data).glob("*") if path.name.isdecimal()), default=0)


def _owner_of(data: DataDir) -> Owner | None:
    """None if this has never been a cluster's data directory."""
    number = _highest(data)
    if number == 0:
        return None
    path, clock = _folder(data) / str(number), data.state / "clock"
    clock.touch()  # The claim's time may be the file server's.
    # Opening a file is what makes NFS look at it afresh.
    with path.open() as claim, clock.open() as now:
        age_s = os.fstat(now.fileno()).st_mtime - os.fstat(claim.fileno()).st_mtime
        return Owner(Claim(path), claim.read(), age_s > _LAPSES_AFTER_S)


def take(data: DataDir, is_cluster: bool) -> Claim | None:
    """Claim the data directory for a service that is about to start here, if it is a cluster's or has been."""
    owner, node = _owner_of(data), socket.gethostname()
    if owner is None and not is_cluster:
        return None
    if owner and owner.runs_elsewhere:
        hint = "give this host `slurm:` in hosts.yaml if it is a cluster, or else a data_directory of its own"
        raise CommandError(Code.IN_USE, f"the service of {data.root} runs on {owner.node}, and this is {node}", hint)
    folder, number = _folder(data), int(owner.claim.path.name) + 1 if owner else 1
    folder.mkdir(exist_ok=True)
    new, claim = folder / f"new-{secrets.token_hex(4)}", Claim(folder / str(number))
    new.write_text(node)
    try:
        os.link(new, claim.path)
        is_first = _highest(data) == number
    except (FileExistsError, FileNotFoundError):
        is_first = False
    if not is_first:
        raise CommandError(Code.BUSY, "another login node has just started the service", "run the command again")
    unneeded = [path for path in folder.iterdir() if path != claim.path]
    if owner and owner.node != node:
        unneeded += [path for pattern in _LOCKS for path in data.root.glob(pattern)]
        unneeded.append(data.endpoint)
    for path in unneeded:
        path.unlink(missing_ok=True)
    return claim


def reach(data: DataDir, relay: list[str], accept: set[str], may_move: bool) -> tuple[str, int] | None:
    """The node and the port of a service that runs elsewhere, or None once no other node has one.

    relay is that program's command line without its arguments, or empty if the client cannot use it. A service that
    it does not reach, or whose build lacks a word of accept, is asked to leave so that one can start here. Its tasks
    in Slurm go on meanwhile.
    """
    # A node claims the data directory a moment before its service listens.
    system.wait_until(lambda: data.endpoint.exists() or not _other_owner(data), _PATIENCE_S, _PAUSE_S)
    owner = _other_owner(data)
    if owner is None:
        return None
    endpoint = datadir.load(data.endpoint)
    if may_move and not accept <= set(endpoint.get("build", "").split()):
        _ask_to_leave(data, owner, "replace", "it is of another build or has other settings")
        return None
    said = _output_of([*relay, str(endpoint.get("port", 0)), owner.node]) if relay else ""
    if "SNAIL open" in said.splitlines():
        return owner.node, endpoint["port"]
    trouble = f"{socket.gethostname()} does not reach it ({' '.join(said.split())[-300:] or 'snail runs there itself'})"
    if "SNAIL closed" in said.splitlines():
        owner.claim.release()  # The node is there, and the service has died.
    elif may_move:
        _ask_to_leave(data, owner, "move", trouble)
    else:
        raise _stays(owner, trouble)
    return None


def _other_owner(data: DataDir) -> Owner | None:
    owner = _owner_of(data)
    return owner if owner and owner.runs_elsewhere else None


def _output_of(argv: list[str]) -> str:
    try:
        done = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, timeout=30)
    except subprocess.TimeoutExpired:
        return "it did not answer"
    return (done.stdout + done.stderr).decode(errors="replace")


def _ask_to_leave(data: DataDir, owner: Owner, kind: str, trouble: str) -> None:
    """Returns when the service has left, or its claim has lapsed."""
    request = owner.claim.request(kind)
    request.touch()
    try:
        if not system.wait_until(lambda: not _other_owner(data), _PATIENCE_S, _PAUSE_S):
            raise _stays(owner, f"{trouble}; it does not move while a batch runs or another client is at work")
    finally:
        request.unlink(missing_ok=True)


def _stays(owner: Owner, trouble: str) -> CommandError:
    hint = f"name {owner.node} itself as this host's `ssh` in hosts.yaml, or try again later"
    return CommandError(Code.IN_USE, f"the service runs on the login node {owner.node}, and {trouble}", hint)
