"""Preparing page images for a model."""
