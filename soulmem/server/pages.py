"""Serves the inspector and the API reference from the package's own files."""

import mimetypes
from pathlib import Path

from fastapi import FastAPI
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles

_FOLDER = Path(__file__).with_name("static")


def add_pages(app: FastAPI) -> None:
    """Add the routes `/`, `/docs` and `/static`."""
    # Windows's registry may call these plain text, and then a browser refuses to use them.
    for suffix, kind in {".js": "text/javascript", ".css": "text/css"}.items():
        mimetypes.add_type(kind, suffix)
    app.add_route("/", lambda _: FileResponse(_FOLDER / "index.html"))
    app.add_route("/docs", lambda _: FileResponse(_FOLDER / "reference.html"))
    app.mount("/static", StaticFiles(directory=_FOLDER))
