"""Moments in fractions and intervals, from the update rule and the masks alone: for late steps and large designs."""
