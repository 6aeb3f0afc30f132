"""Serves the inspector and the API reference from the package's own files."""

from pathlib import Path

from fastapi import APIRouter
from fastapi.responses import FileResponse

from soulmem.server.errors import ApiError

router = APIRouter(include_in_schema=False)

_FOLDER = Path(__file__).with_name("static")
# Not left to `mimetypes`, which on Windows may call a script plain text.
_TYPES = {
    ".html": "text/html",
    ".js": "text/javascript",
    ".css": "text/css",
    ".svg": "image/svg+xml",
}
_FILES = {
    path.relative_to(_FOLDER).as_posix(): path
    for path in _FOLDER.rglob("*")
    if path.suffix in _TYPES
}


@router.get("/")
async def inspector() -> FileResponse:
    return await static("index.html")


@router.get("/docs")
async def reference() -> FileResponse:
    return await static("reference.html")


@router.get("/static/{name:path}")
async def static(name: str) -> FileResponse:
    if name not in _FILES:
        raise ApiError(404, "route_not_found", f"There is no file {name!r:.100}.")
    return FileResponse(_FILES[name], media_type=_TYPES[_FILES[name].suffix])
