"""A daemon that this program starts for itself, and shares with the processes that it forks."""
import os
import shutil
import socket
import threading

from ._connection import Address, Connection, Disconnected, Error


class PrivateDaemon:
    """It stops once no process holds `lifeline` any more, however they end."""

    def __init__(self) -> None:
        program = os.environ.get("MVECD") or shutil.which("mvecd")
        if not program:
            raise Error("unreachable", "mvecd is not in $PATH; install it, set $MVECD to the program, or give socket=")
        ours, theirs = socket.socketpair()
        with ours, theirs:
            try:
                os.posix_spawnp(program, [program, "--private", "--log-level", "error"], os.environ, setsid=True, setsigmask=[],
                                file_actions=[(os.POSIX_SPAWN_DUP2, theirs.fileno(), number) for number in (0, 1, 2)])
            except OSError as error:
                raise Error("unreachable", f"cannot start {program}: {error.strerror}") from error
            theirs.close()
            with ours.makefile("rb") as output:
                line = os.fsdecode(output.readline().rstrip(b"\n"))
            if not line.endswith("/mvecd.sock"):
                raise Error("unreachable", f"{program} did not start: {line}")
            ours.shutdown(socket.SHUT_RD)  # its log is not needed, as failures come through the protocol
            self.socket, self.lifeline = line, ours.detach()


_daemon: PrivateDaemon | None = None
_lock = threading.Lock()


def _replace_lock() -> None:
    global _lock
    _lock = threading.Lock()


os.register_at_fork(after_in_child=_replace_lock)


def chosen_socket(address: Address) -> str:
    """The daemon that the caller or $MVEC_SOCKET names. Otherwise the private one, which is started if it is not running."""
    global _daemon
    if given := address or os.environ.get("MVEC_SOCKET"):
        return os.fspath(given)
    with _lock:
        if _daemon:
            try:
                Connection(_daemon.socket).close()
            except Disconnected:
                os.close(_daemon.lifeline)
                _daemon = None
        _daemon = _daemon or PrivateDaemon()
        return _daemon.socket
