"""Holds a documented import path."""
