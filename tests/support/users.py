"""Other users and groups, who are known only by their numbers."""
import contextlib
import os

DAEMON, SOMEONE, WATCHERS, ADMINS, ANOTHER, VIEWERS = range(61001, 61007)


@contextlib.contextmanager
def acting_as_watcher(user=SOMEONE):
    """A connection keeps the rights that its maker had."""
    os.setegid(WATCHERS)
    os.seteuid(user)
    try:
        yield
    finally:
        os.seteuid(0)
        os.setegid(0)
