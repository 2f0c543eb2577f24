"""The online service and the review pages."""
