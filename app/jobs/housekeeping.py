"""What the lab needs done by the clock. Any number of processes may do it at once."""

from app.jobs import roster
from app.jobs.scheduler import Chore, Scheduler
from app.lab.service import Lab
from app.notifications import digests


def housekeeping(lab: Lab) -> Scheduler:
    def tidy() -> None:
        lab.store.clear_leftovers()
        with lab.sessions.begin() as db:
            roster.forget_silent(db)

    def queue_digests() -> None:
        with lab.sessions.begin() as db:
            digests.queue_due(db)

    return Scheduler(Chore("queue the digests", 60, queue_digests), Chore("tidy up", 600, tidy))
