"""What every problem shares: random streams, env adapters, policies and tables."""
