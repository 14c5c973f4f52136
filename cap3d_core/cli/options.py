"""Command-line options made from the settings, so that the two cannot drift apart."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from cap3d_core.settings import Settings, make_settings, read_settings

_PANEL = "Settings"


def _option(name: str, kind: Any, text: str | None, shown: str | bool = False) -> inspect.Parameter:
    annotation = Annotated[kind | None, typer.Option(help=text, show_default=shown, rich_help_panel=_PANEL)]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


def with_settings(command: Callable[..., None]) -> Callable[..., None]:
    """Replace a command's keyword-only `settings` parameter with `--config` and one option per setting."""

    @functools.wraps(command)
    def wrapper(*, config: Path | None, **arguments: Any) -> None:
        given = {name: value for name in Settings.model_fields if (value := arguments.pop(name)) not in (None, [])}
        command(**arguments, settings=make_settings((read_settings(config) if config else {}) | given))

    parameters = [each for each in inspect.signature(command).parameters.values() if each.name != "settings"]
    parameters.append(_option("config", Path, "A YAML file of these settings. Options override it."))
    for name, field in Settings.model_fields.items():
        kind = list[str] if isinstance(field.default, tuple) else type(field.default)
        parameters.append(_option(name, kind, field.description, bool(field.default) and str(field.default)))
    wrapper.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    wrapper.__annotations__ = {each.name: each.annotation for each in parameters}
    return wrapper
