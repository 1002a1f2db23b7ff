"""From a loaded recipe to published bundles: the stages and their cache."""
