"""URLs: one spelling for each place, and text without their secrets."""

import os
import posixpath
import re
from urllib.parse import quote, unquote

_URL = re.compile(r"(?:\w+::)*([a-zA-Z][\w+.-]+)://(.*)", re.DOTALL)
"""A URL, after any of fsspec's wrappers such as ``simplecache::``."""

_SCHEMES = {"s3a": "s3", "gcs": "gs", "az": "abfs", "abfss": "abfs", "ssh": "sftp", "local": "file"}
"""The aliases that fsspec and its drivers register."""
_PORTS = {"http": ":80", "https": ":443", "ftp": ":21", "sftp": ":22", "smb": ":445"}
_WEB = ("http", "https")
_BUCKETS = ("s3", "gs")
_AZURE = re.compile(r"([a-z0-9$-]+)@(\w+)(?:\.(?:dfs|blob)\.core\.windows\.net)?(?![\w.:@-])")

_SIGNATURE = (
    r"x-(amz|goog|oss)-.*|response-.*|(aws|oss)accesskeyid|googleaccessid|key-pair-id|policy"
    r"|sig|signature|expires|temp_url_.*"
)
_AZURE_SIGNATURE = r"s([veptrsi]|pr|ip|rt|dd|es|cid|[au]oid|k\w+)|rsc[cdelt]"
_ACCESS_KEY = r"(access_|auth_)?token|api_?key|auth|jwt|hmac"
_FILE_NAME = re.compile(r"://.*/.*\.(?!php|aspx?|jsp|cgi|ashx)\w+$")

# A password may hold a slash or a space that its owner did not escape. Digits there are a port.
_LOGIN = r"(?:[^\s/:@?]*:(?!\d+\b|\s)[^\n@]{0,256}@(?:[^\s/?]*@)?|[^\s/?]*@)"
# pathlib leaves one slash after the scheme.
_LOGIN_IN_TEXT = re.compile(rf"(?<=\w\w)(://?)(?!{_AZURE.pattern}(?<=\.net)){_LOGIN}")
_BARE_LOGIN = re.compile(r"(?<![^\s'\"=])[\w.-]+:[^\s/@]+@")
_QUERY = re.compile(r"(?<=\w\w)(:/[^\s?#]{0,4096}[?#])\S+?(?=[.,:;'\")]*(?:\s|$))")


def is_url(text: str) -> bool:
    return _URL.match(text) is not None


def is_web(text: str) -> bool:
    return text.lower().startswith(("http://", "https://"))


def unsigned_query(url: str) -> tuple[str, ...]:
    """The parts of a URL's query that may choose the data: all but a signature or an access key.

    Examples
    --------
    >>> unsigned_query("https://example.org/a.csv?versionId=2&X-Amz-Signature=f00&X-Amz-Date=1")
    ('versionId=2',)
    """
    address, _, query = url.partition("#")[0].partition("?")
    parts = {part: part.partition("=")[0].lower() for part in query.split("&") if part}
    patterns = [_SIGNATURE]
    if "sig" in parts.values():
        patterns.append(_AZURE_SIGNATURE)
    if _FILE_NAME.search(address):  # Without one, the token may be what names the file.
        patterns.append(_ACCESS_KEY)
    return tuple(
        sorted(p for p, name in parts.items() if not re.fullmatch("|".join(patterns), name))
    )


def redacted(text: str) -> str:
    """Text in which each URL has lost its user, password and query.

    Examples
    --------
    >>> redacted("Cannot open https://me:secret@example.org/a.csv?sig=secret.")
    'Cannot open https://***@example.org/a.csv?***.'
    """
    return _QUERY.sub(r"\1***", without_logins(text))


def without_logins(text: str) -> str:
    """Text in which each URL has lost its user and password."""
    return _BARE_LOGIN.sub("***@", _LOGIN_IN_TEXT.sub(r"\1***@", text))


def without_secrets(url: str) -> str:
    """A URL without its login, signature or access key: what stays when they are renewed.

    Examples
    --------
    >>> without_secrets("https://me:secret@example.org/a.csv?day=2&token=f00")
    'https://***@example.org/a.csv?day=2'
    """
    address, _, query = (url := without_logins(url)).partition("#")[0].partition("?")
    kept = "&".join(part for part in query.split("&") if part in unsigned_query(url))
    return url if kept == query else address + (kept and f"?{kept}")


def local_path(url: str) -> str | None:
    """The path that a ``file://`` URL stands for; None for any other URL."""
    scheme, rest = _scheme(url)
    if scheme != "file":
        return None
    from fsspec.core import strip_protocol

    path = strip_protocol("file://" + re.sub("^localhost/", "/", rest))
    return path if os.path.lexists(path) else unquote(path)


def canonical_url(url: str) -> str:
    """The one spelling of a URL, with no login and no query.

    Examples
    --------
    >>> canonical_url("s3a://bucket/trips/"), canonical_url("ftp://me:secret@Host:21/a/../b.csv")
    ('s3://bucket/trips', 'ftp://host/b.csv')
    """
    scheme, host, path = _split(url)
    if scheme in _WEB:
        path = quote(unquote(path.partition("#")[0], errors="replace"), safe="/=,+:@*")
    if path and scheme not in (*_BUCKETS, "abfs"):
        path = posixpath.normpath("/" + path.lstrip("/"))
    return f"{scheme}://{host}{path.rstrip('/')}"


def vaguer_url(url: str) -> str | None:
    """A canonical URL that says less, and so may or may not be the same place.

    That is the URL without its host or its Azure account, or with http in place of https.
    """
    scheme, host, path = _split(url)
    if scheme == "https":
        return f"http://{host}{path}"
    if scheme == "abfs":
        return f"abfs://{host.partition('@')[0]}{path}" if "@" in host else None
    return f"{scheme}://{path}" if host and path and scheme not in (*_BUCKETS, "http") else None


def url_of(path: str, found_by: str) -> str:
    """The canonical URL of an fsspec path, which may lack the host of the URL it was found by."""
    scheme, host, _ = _split(found_by)
    if scheme in _WEB:
        return canonical_url(found_by)
    if scheme == "abfs":
        _, at, account = host.partition("@")
        container, slash, rest = path.partition("/")
        return canonical_url(f"abfs://{container}{at}{account}{slash}{rest}")
    if scheme in _BUCKETS or (host and path.lower().startswith(f"{host}/")):
        return canonical_url(f"{scheme}://{path}")
    return canonical_url(f"{scheme}://{host}/{path.lstrip('/')}")


def _scheme(url: str) -> tuple[str, str]:
    match = _URL.match(url)
    assert match is not None
    return _SCHEMES.get(match[1].lower(), match[1].lower()), match[2]


def _split(url: str) -> tuple[str, str, str]:
    """The scheme, the host, and the path with its first slash."""
    scheme, rest = _scheme(url)
    if scheme == "memory":
        return scheme, "", "/" + rest.lstrip("/")
    if scheme == "abfs" and (azure := _AZURE.match(rest)):
        return scheme, f"{azure[1]}@{azure[2].lower()}", rest[azure.end() :].partition("?")[0]
    host, slash, path = re.sub(f"^{_LOGIN}", "", rest).partition("?")[0].partition("/")
    if scheme == "abfs" and host.endswith(".core.windows.net"):  # The container is in the path.
        container, slash, path = path.partition("/")
        host = f"{container}@{host.partition('.')[0]}"
    return scheme, host.lower().removesuffix(_PORTS.get(scheme, "")), slash + path
