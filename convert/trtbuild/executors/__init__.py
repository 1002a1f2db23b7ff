"""Where a job runs: on this machine, on a board over SSH, or later from a kit."""
