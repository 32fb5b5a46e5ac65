"""What `empirical` and `inferred` learn of a market as its buyers come."""
