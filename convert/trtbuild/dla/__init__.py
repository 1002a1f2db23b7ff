"""Prepares a graph for the DLA of a Xavier or an Orin, and predicts which of its nodes will run there."""
