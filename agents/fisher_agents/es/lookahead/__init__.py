"""Prices for any market whose buyers' distribution is known, from a learned value of the stock."""
