"""One file a family: the outputs that it fits, and the layout that it states for them."""
