"""`check`: what turns a claim into a verdict."""
