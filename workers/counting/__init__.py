"""Find worms in photos, line up a plate's days, and call each worm alive or dead."""

import os

# Torch's threads spin while they wait for each other, which makes a photo take ten times as long
# whenever another process needs a core. Torch reads this once, as it is first imported.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
