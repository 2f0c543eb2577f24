"""Writes the generated pages of docs/reference/, and the JSON Schema of the project file."""
