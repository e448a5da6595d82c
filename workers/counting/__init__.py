"""Find worms in photos, line up a plate's days, and call each worm alive or dead."""
