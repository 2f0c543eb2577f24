"""Finding a page's tables, by their rules or by how their text lines up."""
