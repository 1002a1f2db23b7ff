"""`--tune` and `precision: auto`, which time engines on the target, and `tuning`, which replays what they chose."""
