"""Reads a template's files from disk or from URLs, never more than is allowed and never for long."""

import threading
import time
from pathlib import Path
from urllib.parse import quote, unquote

from hearth.template.collector import Unreadable


def read_path(name: str, most: int, *, any_kind: bool = False) -> bytes:
    """Up to `most` bytes. A pipe or a device could block for ever, so only the user may name one."""
    try:
        path = Path(name) if Path(name).exists() else Path(unquote(name))
        if path.exists() and not any_kind and not path.is_file():
            raise Unreadable("it is not a regular file")
        with path.open("rb") as file:
            return file.read(most)
    except OSError as error:
        raise Unreadable((error.strerror or "it cannot be opened").lower()) from None
    except ValueError:
        raise Unreadable("that is not a valid path") from None


class Fetcher:
    """All of its downloads share one time limit."""

    def __init__(self, seconds: float) -> None:
        self._seconds = self._seconds_left = seconds

    def get(self, url: str, most: int) -> bytes:
        if not url.lower().startswith(("http://", "https://")):
            raise Unreadable("only http and https URLs are fetched")
        outcome: list[bytes | Unreadable] = []
        if self._seconds_left > 0:
            # A socket's timeout does not cover a name look-up, or a server that sends a byte now and then.
            thread = threading.Thread(target=lambda: outcome.append(self._download(url, most)), daemon=True)
            started = time.monotonic()
            thread.start()
            thread.join(self._seconds_left)
            self._seconds_left -= time.monotonic() - started
        if not outcome:
            raise Unreadable(f"fetching took too long (the limit is {self._seconds:g}: --fetch-seconds)")
        if isinstance(outcome[0], Unreadable):
            raise outcome[0]
        return outcome[0]

    def _download(self, url: str, most: int) -> bytes | Unreadable:
        import http.client
        import urllib.error
        import urllib.request as web

        # Built by hand, so that no redirect can lead to another scheme.
        opener = web.OpenerDirector()
        for handler in (
            *(web.ProxyHandler, web.HTTPHandler, web.HTTPSHandler, web.UnknownHandler),
            *(web.HTTPRedirectHandler, web.HTTPDefaultErrorHandler, web.HTTPErrorProcessor),
        ):
            opener.add_handler(handler())
        try:
            with opener.open(quote(url, safe="%/:?#[]@!$&'()*+,;="), timeout=self._seconds + 1) as reply:
                content: bytes = reply.read(most)
                if len(content) < most and reply.length:
                    return Unreadable("the connection closed before the end of the file")
                return content
        except urllib.error.HTTPError as error:
            error.close()
            return Unreadable(f"the server answered {error.code}")
        except (OSError, ValueError, http.client.HTTPException) as error:
            return Unreadable(str(getattr(error, "reason", error)))
