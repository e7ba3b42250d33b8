"""Closed-form operators for the built-in schemes."""
