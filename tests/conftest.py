import hashlib
import os
from pathlib import Path

from hypothesis import HealthCheck, settings

ROOT = Path(__file__).parent.parent

# Numba's cache misses a change in a callee's file, so key it on every file that has a kernel.
_sources = [
    path.read_bytes()
    for folder in ("fisher_gym", "baselines", "agents")
    for path in sorted((ROOT / folder).rglob("*.py"))
]
_digest = hashlib.sha256(b"".join(text for text in _sources if b"kernel" in text)).hexdigest()
os.environ.setdefault("NUMBA_CACHE_DIR", str(ROOT / ".cache" / "numba" / _digest[:16]))
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("MPLBACKEND", "Agg")

settings.register_profile(
    "quick",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=50,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("quick")
