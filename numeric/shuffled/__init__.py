"""Shuffled epochs at any size, from the maps of many orders of the rows. Estimates have standard errors."""
