"""The thesis's Figures 3 and 4: the error against the drop rate."""
