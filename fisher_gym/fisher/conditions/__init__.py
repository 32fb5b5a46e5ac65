"""Selling conditions: held prices, an unknown number of buyers, deliveries and a shelf life."""
