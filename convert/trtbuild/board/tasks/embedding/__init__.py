"""A vector that is near those of the same person, face or thing."""
