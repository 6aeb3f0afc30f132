"""`Address`: a server's URL, which may hold a password or a key in its query."""

from base64 import b64encode
from urllib.parse import parse_qsl, unquote, urlsplit

from soulmem.core.errors import UsageError

# The SDKs describe this machine in these headers. Each costs time to check and to send.
_TELEMETRY = ("Lang", "Package-Version", "OS", "Arch", "Runtime", "Runtime-Version", "Async")
TELEMETRY_HEADERS = tuple(f"X-Stainless-{name}" for name in _TELEMETRY)


class Address:
    """A checked URL. `public` is the URL without its password and query, and is safe to show."""

    def __init__(self, url: object) -> None:
        try:
            self._parts = parts = urlsplit(str(url).strip())
            valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            valid = False
        if not valid:
            raise UsageError('base_url must be a web address, such as "http://localhost:8000/v1".')
        self.host = parts.hostname or ""
        self.has_port = parts.port is not None
        self.public = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}".rstrip("/")
        self.query = dict(parse_qsl(parts.query))

    def __repr__(self) -> str:
        return f"Address({self.public!r})"

    def is_on(self, *urls: str | None) -> bool:
        """Return True if one of the URLs has this scheme, host and port."""
        return any(url and urlsplit(url.strip())[:2] == self._parts[:2] for url in urls)

    @property
    def secrets(self) -> list[str]:
        """The parts of the URL that must not appear in an error."""
        return [unquote(self._parts.password or ""), *self.query.values()]

    @property
    def login_header(self) -> dict[str, str]:
        """The URL's user and password as a header. Left in the URL, they would be logged."""
        login = unquote(self._parts.netloc.rpartition("@")[0])
        return {"Authorization": f"Basic {b64encode(login.encode()).decode()}"} if login else {}
