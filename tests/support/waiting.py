"""How tests wait: for a condition, and never for a fixed time."""
import os
import signal
import time

PATIENCE = float(os.environ.get("MVEC_PATIENCE", 120))


def wait_for(condition):
    """A costly condition, such as one that runs a program, is tried less often, which leaves the CPU to other tests."""
    deadline = time.monotonic() + PATIENCE
    while True:
        start = time.monotonic()
        if result := condition():
            return result
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(min(0.01 + 10 * (time.monotonic() - start), 0.5))


def freeze(process):
    """Returns once all of its threads have stopped, which on a busy machine is well after the signal."""
    process.send_signal(signal.SIGSTOP)
    os.waitid(os.P_PID, process.pid, os.WSTOPPED)
