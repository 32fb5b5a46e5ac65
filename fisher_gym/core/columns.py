"""The columns that the problems' frames and observations have in common."""

REWARD = 0  # of a frame, whose other columns are the problem's `fields`
CLOCK = -1  # of an observation: the number of steps taken
STOCK = slice(0, CLOCK)  # of an observation that holds only the stock and the clock
