"""Where cap3d keeps what it can make again."""

import os
from pathlib import Path


def cache_dir() -> Path:
    """$CAP3D_CACHE, or `cap3d` in the user's cache folder."""
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "cap3d"
    return Path(os.environ.get("CAP3D_CACHE") or default)
