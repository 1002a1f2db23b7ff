"""What runs in the framework's interpreter. Python 3.8 or later, with none of build-engine's own dependencies."""
