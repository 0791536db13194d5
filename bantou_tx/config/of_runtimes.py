"""The runtimes' settings, gathered from their folders."""

from importlib import import_module
from typing import TYPE_CHECKING, Literal

from msgspec import defstruct, structs

from bantou_tx.config.kinds import Section
from bantou_tx.config.runtime_settings import RuntimeSettings
from bantou_tx.runtimes import NAMES

DEFAULT_RUNTIME = NAMES[0]
DECLARED: dict[str, type[RuntimeSettings]] = {
    name: import_module(f"bantou_tx.runtimes.{name}.settings").SETTINGS for name in NAMES
}

if TYPE_CHECKING:
    RuntimeName = str
    RuntimeKeys = Section
else:
    RuntimeName = Literal[NAMES]
    # A struct cannot inherit the fields of several.
    _fields = [
        (f.name, f.type, f.default) for one in DECLARED.values() for f in structs.fields(one)
    ]
    RuntimeKeys = defstruct("RuntimeKeys", _fields, bases=(Section,), frozen=True)

CREDENTIALS = tuple(name for each in DECLARED.values() for name in each.credentials)
PREFIXES = tuple(name for each in DECLARED.values() for name in each.prefixes)
HARMLESS = tuple(name for each in DECLARED.values() for name in each.harmless)
CERTIFICATES = tuple(name for each in DECLARED.values() for name in each.certificates)
LIBRARIES = tuple(name for each in DECLARED.values() for name in each.libraries)
LOGINS = tuple(name for each in DECLARED.values() for name in each.logins)
OVERRIDES = {name: key for each in DECLARED.values() for name, key in each.overrides.items()}


def command_of(settings: RuntimeKeys, runtime: str) -> tuple[str, ...]:
    """Its program, and any arguments that the same key gives."""
    value: str | tuple[str, ...] = getattr(settings, runtime)
    return (value,) if isinstance(value, str) else value
