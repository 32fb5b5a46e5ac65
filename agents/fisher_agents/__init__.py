"""Learned pricing policies."""
