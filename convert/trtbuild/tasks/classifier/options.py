"""The classifiers' family."""

from ..family import Family

FAMILIES = {"classifier": Family("family", "classify", "scores (N, C), for two classes or more", ("output",))}
