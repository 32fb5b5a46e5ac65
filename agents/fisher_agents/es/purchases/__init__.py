"""Prices for any market, from statistics of purchases and weights shared across goods."""
