"""Loading public models, with one clear line when that fails."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from cap3d_core.errors import ModelError


@contextmanager
def loading(name: str) -> Iterator[None]:
    """Wrap a `from_pretrained` or its like. The libraries raise many types of error, with pages of text."""
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    logging.disable(logging.ERROR)  # Retries and unused-weight reports.
    try:
        yield
    except Exception as error:
        cause = (str(error).strip().splitlines() or [type(error).__name__])[0].split(". ")[0].rstrip(".")
        raise ModelError(
            f"cannot load the model '{name}' ({cause}): check the name, and run `cap3d download` once with a "
            "connection to huggingface.co"
        ) from error
    finally:
        logging.disable(logging.NOTSET)
