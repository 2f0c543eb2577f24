"""A documented import path."""

from pagemill.stages.views import connect as connect
