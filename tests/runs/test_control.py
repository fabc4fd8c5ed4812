import subprocess
import sys
import time

import psutil
import pytest

from polymath.runs.folder import Run

MAIN_THREAD_ENDS_FIRST = """
import ctypes, os, pathlib, sys, threading
from polymath.runs.control import claim
from polymath.runs.folder import Run

with claim(Run(pathlib.Path(sys.argv[1]))):
    threading.Thread(target=lambda: (sys.stdin.read(), os._exit(0))).start()
    ctypes.CDLL(None).pthread_exit(None)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="Linux reports the main thread's state")
def test_a_worker_counts_as_alive_until_its_last_thread_lets_go_of_the_run(tmp_path):
    run = Run(tmp_path / "run")
    command = [sys.executable, "-c", MAIN_THREAD_ENDS_FIRST, run.path]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as child:
        while psutil.Process(child.pid).status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.02)
        assert run.worker().pid == child.pid
        child.stdin.close()
        while psutil.Process(child.pid).num_threads() > 1:
            time.sleep(0.02)
        assert run.worker() is None
