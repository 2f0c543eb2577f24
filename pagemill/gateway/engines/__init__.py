"""The programs that serve a model."""
