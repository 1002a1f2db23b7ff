"""Decides whether two models give the same answers: by their task, and tensor by tensor."""
