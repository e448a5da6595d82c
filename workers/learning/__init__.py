"""Image classifiers that a lab trains on its own photos. Pure: no web, database or queue."""
