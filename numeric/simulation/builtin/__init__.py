"""The built-in schemes, prepared for the compiled kernels."""
