"""Episodes as pictures and as text, and the look that the report shares with them."""

from typing import Any

METADATA: dict[str, Any] = {"render_modes": ["human", "rgb_array", "ansi"], "render_fps": 20}
