"""The learned agents that come with the package. Each folder here is a saved agent."""

PRESETS = ("default", "uniform", "two-goods")
