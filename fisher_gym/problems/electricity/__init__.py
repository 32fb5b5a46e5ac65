"""An electricity market: one price buys power from suppliers whose costs are private."""
