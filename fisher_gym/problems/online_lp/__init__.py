"""Online linear programming: orders bid for bundles of resources."""
