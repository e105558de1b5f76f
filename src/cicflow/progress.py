"""Progress bars for long work in a terminal or a notebook. Workflow jobs keep a log instead."""

import logging
from collections.abc import Iterable

from tqdm import tqdm


def progress(description: str, steps: Iterable | None = None) -> tqdm:
    """A bar over ``steps``, or one to update by hand. Setting TQDM_DISABLE=1 hides them all."""
    hidden = {"disable": True} if logging.getLogger("cicflow").handlers else {}
    return tqdm(steps, desc=description, mininterval=0.5, **hidden)
