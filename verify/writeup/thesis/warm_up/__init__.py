"""The chapter on the red regions of the thesis's Figures 5 and 6."""
