"""The thesis's Figure 2: its bound on the step size."""
