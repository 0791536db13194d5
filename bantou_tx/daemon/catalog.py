"""Every operation that the daemon serves: those in `operations/`, and those of these parts."""

from importlib import import_module
from pkgutil import iter_modules

from bantou_tx import operations
from bantou_tx.operations.declare import declared_in

_MODULES = [
    *(f"operations.{module.name}" for module in iter_modules(operations.__path__)),
    *(
        f"{part}.operations"
        for part in ("brain", "caps", "fleet", "forge", "landing", "messenger", "triggers")
    ),
    *(
        "dashboard.links",
        "dashboard.markdown.operations",
        "triggers.job_operations",
        "upkeep.backup",
    ),
]
OPERATIONS = declared_in(*(import_module(f"bantou_tx.{name}") for name in _MODULES))
