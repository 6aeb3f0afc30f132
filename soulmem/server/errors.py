"""Turns exceptions into HTTP responses. All routes use OpenAI's error format."""

from collections.abc import Mapping

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

from soulmem.core.errors import BlockError, ConflictError, SoulmemError, StoreError, UsageError
from soulmem.core.frozen import clean_text
from soulmem.store.background import logger

_TYPES = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error"}


class ErrorDetail(BaseModel):
    message: str = Field(description="What went wrong and how to fix it.")
    type: str
    code: str = Field(description="The cause, for a program, such as `soul_not_found`.")
    param: str | None = Field(default=None, description="The field that is wrong.")


class ErrorBody(BaseModel):
    error: ErrorDetail


class ApiError(HTTPException):
    """An error with the status, code and message to send to the client."""

    def __init__(
        self,
        status: int,
        code: str,
        message: str,
        *,
        param: str | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(status, clean_text(message), headers)
        kind = _TYPES.get(status, "invalid_request_error" if status < 500 else "server_error")
        self.body = ErrorBody(
            error=ErrorDetail(message=self.detail, type=kind, code=code, param=param)
        )

    def response(self) -> JSONResponse:
        """Return the error as an HTTP response."""
        return JSONResponse(self.body.model_dump(), self.status_code, self.headers)


def no_such_soul(soul_id: str) -> ApiError:
    """Return the 404 error for an unknown soul."""
    message = f"There is no soul {soul_id!r} here. Check the id, or send a message to create it."
    return ApiError(404, "soul_not_found", message)


def check_revision(revision: int, newest: int) -> None:
    """Raise a 404 error if the revision is later than the soul's newest."""
    if revision > newest:
        message = f"There is no revision {revision}. The newest is {newest}."
        raise ApiError(404, "revision_not_found", message)


def handle_errors(app: FastAPI) -> None:
    """Answer every exception that a route raises in OpenAI's error format."""

    async def answer(request: Request, error: Exception) -> JSONResponse:
        return to_api_error(error).response()

    for kind in (HTTPException, RequestValidationError, SoulmemError, Exception):
        app.add_exception_handler(kind, answer)


def to_api_error(error: Exception) -> ApiError:
    """Return the error to send for an exception. Internal details are left out."""
    match error:
        case ApiError():
            return error
        case HTTPException():
            code = {404: "route_not_found", 405: "method_not_allowed"}.get(error.status_code)
            message = f"{error.detail}. The routes are listed at /docs."
            return ApiError(
                error.status_code, code or "invalid_request", message, headers=error.headers
            )
        case RequestValidationError():
            return _validation_error(error)
        case ConflictError():
            return ApiError(409, "conflict", str(error))
        case BlockError():
            return ApiError(400, "block_refused", str(error))
        case UsageError():
            return ApiError(400, "invalid_request", str(error))
        case StoreError():
            logger.error("%s", error)
            return ApiError(503, "store_unavailable", "The store failed. See the server's log.")
    return ApiError(500, "internal_error", "The server failed. See its log.")


def _validation_error(error: RequestValidationError) -> ApiError:
    first = error.errors()[0]
    if first["type"] == "json_invalid" or tuple(first["loc"]) == ("body",):
        message = "The body must be a JSON object, sent with Content-Type: application/json."
        return ApiError(400, "invalid_request", message)
    param = clean_text(".".join(map(str, first["loc"][1:])))[:200]
    return ApiError(400, "invalid_request", f"{param}: {first['msg']}.", param=param)
