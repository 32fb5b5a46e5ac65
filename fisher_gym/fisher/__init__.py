"""The online Fisher market."""
