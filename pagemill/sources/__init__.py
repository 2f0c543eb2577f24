"""Finding files and reading captures out of them."""
