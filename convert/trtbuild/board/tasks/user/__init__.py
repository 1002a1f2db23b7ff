"""A task that the user has written: a `trtbuild.Task`, whose files travel in the bundle."""
