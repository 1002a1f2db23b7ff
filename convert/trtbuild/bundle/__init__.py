"""Making bundles: their manifest, their signature, their place on disk."""
