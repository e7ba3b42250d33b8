"""What one way of training does on one design: its fit, its threshold, its noise and its time."""
