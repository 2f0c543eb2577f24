"""A user's own code in an item's way: `before`, `after`, and the validators of a Pydantic class."""
