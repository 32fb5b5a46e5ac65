"""Bandits with knapsacks: arms with unknown rewards that use up resources."""
