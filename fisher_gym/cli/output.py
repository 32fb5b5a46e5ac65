"""What the commands that play episodes do with their result."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from fisher_gym.cli.options import show
from fisher_gym.report.folder import check_destination


def deliver(run: Callable[[], Any], out: Path | None, as_json: bool) -> None:
    """Run once the destination is known to be good. Print first, in case the report fails."""
    if out:
        check_destination(out)
    result = run()
    show(result, as_json)
    if out:
        result.save(out)
