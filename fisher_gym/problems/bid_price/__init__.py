"""Bid-price control: each arrival takes the option whose value most exceeds its priced bundle.

An order of an online linear program is one option on several resources. A customer's coupons are
several options on one resource.
"""
