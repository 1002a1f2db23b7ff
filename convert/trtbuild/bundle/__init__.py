"""What is done with finished bundles: signing, comparing and packaging them."""
