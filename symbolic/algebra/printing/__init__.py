"""Normal forms as tidy expressions, in the thesis's notation."""
