"""Makes an engine faster by timing exact rewrites and builder settings on its target."""
