"""Runs the jobs with no daemon, for `pagemill run`."""
