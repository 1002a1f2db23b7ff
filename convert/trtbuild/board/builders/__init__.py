"""The ways from an ONNX file to an engine. Each is the `BUILDER` of one file here, and a row of `BUILDERS`."""

import importlib

from .request import Builder, Request

__all__ = ["Builder", "Request", "named"]


def named(name: str) -> Builder:
    builder: Builder = importlib.import_module(f"{__package__}.{name}").BUILDER
    return builder
