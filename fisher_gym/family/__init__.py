"""Families of Fisher markets, and the env that draws a new one for each episode."""
