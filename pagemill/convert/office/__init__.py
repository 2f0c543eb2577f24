"""Office documents and e-mail."""
