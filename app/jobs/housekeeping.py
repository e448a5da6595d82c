"""What the lab needs done by the clock. Any number of processes may do it at once."""

from app.jobs import roster
from app.jobs.scheduler import Chore, Scheduler
from app.lab.service import Lab


def housekeeping(lab: Lab) -> Scheduler:
    def tidy() -> None:
        lab.store.clear_leftovers()
        with lab.sessions.begin() as db:
            roster.forget_silent(db)

    return Scheduler(Chore("tidy up", 600, tidy))
