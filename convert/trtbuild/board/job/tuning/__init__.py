"""The target's half of tuning: it builds the variants that the host sends, and times them in turns."""
