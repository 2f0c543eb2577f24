"""Scoring against labels, grounding and review."""
