"""Double descent: the risk of the minimum-norm fit as the model grows."""
