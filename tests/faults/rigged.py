"""The real command, with tasks that a test can hold up or crash by leaving a file in TRAPS.

`hold-KIND-*` stops one job when its work is done but not yet stored, until the file is removed.
`kill-KIND` kills one job's process when it has written everything but not committed.
A photo whose name starts with "poison" kills the process every time.
"""

import os
import signal
import time
from contextlib import suppress
from pathlib import Path

from app.assays import service as assays
from cli.main import main
from workers.tasks import photos, runner

TRAPS = Path(os.environ["TRAPS"])
lock, open_capture = assays.lock, photos.open_capture


def spring(pattern):
    for trap in TRAPS.glob(pattern):
        with suppress(FileNotFoundError):  # another worker was first
            return trap.rename(TRAPS / f"sprung-{trap.name}")
    return None


def hold(kind):
    if sprung := spring(f"hold-{kind}-*"):
        while sprung.exists():
            time.sleep(0.02)


def rigged(kind, task):
    def run(lab, db, subject_id):
        def hold_then_lock(db, assay_id):
            assays.lock = lock
            hold(kind)
            lock(db, assay_id)

        assays.lock = hold_then_lock
        task(lab, db, subject_id)
        if assays.lock is not lock:  # a task that takes no lock
            hold(kind)
        db.flush()
        if spring(f"kill-{kind}"):
            os.kill(os.getpid(), signal.SIGKILL)

    return run


def open_or_crash(path, name, *options):
    if name.startswith("poison"):
        os.kill(os.getpid(), signal.SIGKILL)
    return open_capture(path, name, *options)


runner.TASKS.update({kind: rigged(kind, task) for kind, task in runner.TASKS.items()})
photos.open_capture = open_or_crash
main()
