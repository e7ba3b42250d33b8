"""Moments at a step, fixed points, rates and thresholds of any such operator."""
