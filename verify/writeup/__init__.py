"""Checked claims as sections of a report; `thesis` has the chapters of the main report."""
