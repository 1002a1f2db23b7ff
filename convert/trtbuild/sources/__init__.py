"""One module per framework. Each turns a source into an ONNX file and the facts that later stages need."""
