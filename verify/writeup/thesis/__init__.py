"""The chapters of the report on the thesis."""
