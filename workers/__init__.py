"""What Celery runs, and the models behind it."""

import os

# Torch's threads spin while they wait for each other, which makes a photo take ten times as long
# whenever another process needs a core. Torch reads this once, as it is first imported.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
