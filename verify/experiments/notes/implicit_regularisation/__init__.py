"""Implicit regularisation: which solution descent chooses, and which loss it follows."""
