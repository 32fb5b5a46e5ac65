"""Scoring policies on common arrivals."""
