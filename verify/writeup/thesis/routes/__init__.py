"""The chapter on the agreement of the three routes."""
