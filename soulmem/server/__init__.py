"""An HTTP API for a blueprint's souls, and a page to watch a mind and approve its edits."""

from soulmem.core.errors import missing_extra

try:
    import fastapi  # noqa: F401
    import uvicorn  # noqa: F401
except ImportError as error:
    raise missing_extra("The server", "server") from error

from soulmem.server.app import create_app
from soulmem.server.running import serve

__all__ = ["create_app", "serve"]
