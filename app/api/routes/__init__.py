"""Every /v1 route. Each module of this package has its `routes`, so none can be forgotten."""

import importlib
import pkgutil

from app.api.routing import Routes

# The router tries routes in order, so the busiest come first.
_BUSIEST = ("tasks", "inbox", "documents", "workflows")
_NAMES = dict.fromkeys([*_BUSIEST, *sorted(module.name for module in pkgutil.iter_modules(__path__))])

ALL_ROUTES: list[Routes] = [importlib.import_module(f"{__name__}.{name}").routes for name in _NAMES]
