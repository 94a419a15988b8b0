"""Posting an outcome, as one JSON body that ntfy, Slack and Discord each find their own fields in."""

import base64
import contextlib
import html
import http.client
import json
import re
import ssl
import urllib.error
import urllib.parse
import urllib.request
from dataclasses import asdict, dataclass
from typing import Any

from ..wire import Json
from .outcome import Outcome

_TIMEOUT_S = 20
# Discord takes 2000 UTF-16 units, and a character is at most two, escaped or not.
_MAX_MESSAGE, _MAX_TITLE = 950, 200
_DISCORD_SUPPRESS_EMBEDS = 4
_HEADERS = {
    "Content-Type": "application/json",
    # Discord's front turns Python's own name away.
    "User-Agent": "snail",
    # ntfy shows a body as it is, unless these pick fields from it.
    "X-Template": "yes",
    "X-Title": "{{.title}}",
    "X-Message": "{{.message}}",
}


@dataclass(frozen=True)
class Refusal:
    """Why a post was not taken. It never has any part of the URL."""

    reason: str
    may_retry: bool = True
    retry_after_s: float = 0


def body_of(outcome: Outcome) -> Json:
    message = _one_line(outcome.message, _MAX_MESSAGE)
    facts = asdict(outcome)
    del facts["folder"]
    return {
        "title": _one_line(outcome.title, _MAX_TITLE),
        "message": message,
        # Slack's mentions and links are in angle brackets.
        "text": html.escape(message, quote=False),
        "mrkdwn": False,
        "unfurl_links": False,
        "content": re.sub(r"[\\*_~`|<>\[\]:@#]", r"\\\g<0>", message),
        "allowed_mentions": {"parse": []},
        "flags": _DISCORD_SUPPRESS_EMBEDS,
        "job": facts,
    }


def _one_line(text: str, limit: int) -> str:
    return " ".join("".join(char if char.isprintable() else " " for char in text).split())[:limit]


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """A redirected POST becomes a GET, whose success would pass for a delivery."""

    def redirect_request(self, *_: Any, **__: Any) -> None:
        return None


def post(url: str, outcome: Outcome) -> Refusal | None:
    try:
        opener = urllib.request.build_opener(_NoRedirects, urllib.request.HTTPSHandler(context=_trust()))
        opener.open(_request(url, outcome), timeout=_TIMEOUT_S).close()
    except urllib.error.HTTPError as error:
        with error:
            after = error.headers.get("Retry-After", "")
        may_retry = error.code in (408, 429) or error.code >= 500
        return Refusal(f"the server answered {error.code}", may_retry, int(after) if after.isdecimal() else 0)
    except urllib.error.URLError as error:
        return Refusal(_without_names(error.reason))
    except (OSError, ValueError, http.client.HTTPException) as error:
        return Refusal(_without_names(error))
    return None


def _request(url: str, outcome: Outcome) -> urllib.request.Request:
    parts, headers = urllib.parse.urlsplit(url), dict(_HEADERS)
    login, _, server = parts.netloc.rpartition("@")
    if login:
        headers["Authorization"] = "Basic " + base64.b64encode(urllib.parse.unquote_to_bytes(login)).decode()
    return urllib.request.Request(
        parts._replace(netloc=server).geturl(), json.dumps(body_of(outcome)).encode(), headers
    )


def _trust() -> ssl.SSLContext:
    """An official Blender's OpenSSL may not find the system's certificates, which is why it comes with certifi."""
    context = ssl.create_default_context()
    with contextlib.suppress(ImportError):
        import certifi

        context.load_verify_locations(certifi.where())
    return context


def _without_names(error: object) -> str:
    """An error's own text may quote the server's name or the URL."""
    if isinstance(error, ssl.SSLError):
        return f"TLS failed with {error.reason}"
    if isinstance(error, TimeoutError):
        return f"the server did not answer within {_TIMEOUT_S} s"
    cause = error.strerror if isinstance(error, OSError) else None
    return f"the server was not reached ({cause or type(error).__name__})"
