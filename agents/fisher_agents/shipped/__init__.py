"""The learned agents that come with the package. Each folder here is a saved agent."""

from pathlib import Path

FOLDER = Path(__file__).parent
PRESETS = ("default", "uniform", "two-goods")
