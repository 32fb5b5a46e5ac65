"""Episodes as pictures and as text, and the look that the report shares with them."""
