"""Images for the formats that take base64 text in place of a `data:` URL."""


def split_data_url(url: str) -> tuple[str, str]:
    """Return the media type and the base64 text of a `data:` URL. Both are empty for any other."""
    head, _, data = url.partition(",") if url.startswith("data:") else ("", "", "")
    return head.removeprefix("data:").partition(";")[0], data
