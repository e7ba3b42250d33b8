"""Gradient descent on any function, with the examples of the lecture notes."""
