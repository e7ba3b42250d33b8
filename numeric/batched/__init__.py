"""Moments of many small problems at once, in plain floats. They guide the search for a witness and decide nothing."""
