"""One step as a random linear map, and the sequence of such maps in a run."""
