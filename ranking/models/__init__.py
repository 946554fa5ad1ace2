"""The ONNX and static models: finding, building, loading and running them."""
