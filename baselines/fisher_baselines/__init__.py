"""Analytic pricing policies."""
