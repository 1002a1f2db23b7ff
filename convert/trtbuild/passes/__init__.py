"""Graph passes, one per file. Each changes a GraphSurgeon graph in place."""
