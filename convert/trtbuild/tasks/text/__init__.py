"""The text of one line or plate, from a model that was trained with CTC."""
