"""One canonical spelling for every matrix expression, at every size."""
