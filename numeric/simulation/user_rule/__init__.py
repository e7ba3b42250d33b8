"""The simulator of a user's rule, in NumPy on batches of runs."""
