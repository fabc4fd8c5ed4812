import subprocess
import sys
import time

import psutil
import pytest

from polymath.errors import InputError
from polymath.runs import control
from polymath.runs.folder import Run
from tests.support.app import wait_for

MAIN_THREAD_ENDS_FIRST = """
import ctypes, os, pathlib, sys, threading
from polymath.runs.control import claim
from polymath.runs.folder import Run

with claim(Run(pathlib.Path(sys.argv[1]))):
    threading.Thread(target=lambda: (sys.stdin.read(), os._exit(0))).start()
    ctypes.CDLL(None).pthread_exit(None)
"""
PROBES_FOR_EVER = """
import pathlib, sys
from polymath.runs.control import preparing
from polymath.runs.folder import Run

with preparing(Run(pathlib.Path(sys.argv[1]))):
    sys.stdin.read()
"""


def test_a_stop_ends_the_work_before_a_run_and_leaves_no_folder(tmp_path):
    run = Run(tmp_path / "run")
    command = [sys.executable, "-c", PROBES_FOR_EVER, run.path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as child:
        wait_for(run.worker)
        with pytest.raises(InputError, match="already training"), control.preparing(run):
            pass
        assert control.stop(run)
        assert b"Stopped before training began" in child.communicate()[1]
    assert not run.path.exists()


def test_the_worker_can_claim_a_run_that_its_caller_is_preparing(tmp_path):
    run = Run(tmp_path / "run")
    with control.preparing(run):
        with control.claim(run):
            run.info_file.write_text("{}")
        assert run.worker()
    assert run.info_file.exists()
    assert run.worker() is None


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
