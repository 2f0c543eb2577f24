"""A documented import path."""

from pagemill.store.sql import connect as connect
