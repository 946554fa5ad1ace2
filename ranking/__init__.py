"""Text to scores: terms, BM25, ONNX models, the cascade, the verdict and the trimmer."""
