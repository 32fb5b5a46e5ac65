"""The equation of `guarded` under selling conditions."""
