"""The operators of a user's rule, from its traced step."""
