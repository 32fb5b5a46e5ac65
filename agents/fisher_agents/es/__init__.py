"""Evolution strategies, and the compiled policy forms that they train."""
