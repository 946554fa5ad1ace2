"""A report on a topic: its questions, their evidence, an optional writer, and the Markdown."""
