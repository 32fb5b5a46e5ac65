"""A Gymnasium benchmark for pricing in online Fisher markets."""
