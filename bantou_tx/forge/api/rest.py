"""A forge's JSON API: conditional requests, pages, rate limits and errors."""

import functools
import re
from collections import OrderedDict
from collections.abc import Callable, Mapping
from email.utils import mktime_tz, parsedate_tz
from typing import Any, NamedTuple, TypeVar
from urllib.parse import quote, urlencode, urlsplit

import msgspec
from twisted.internet.defer import DeferredLock

from bantou_tx import times
from bantou_tx.concurrency import timers
from bantou_tx.errors import OverLimit
from bantou_tx.forge.api.contract import Gone, Refused, Unavailable
from bantou_tx.web.outgoing import HttpAnswer, HttpClient, RequestFailed

T = TypeVar("T")

MOST_PAGES = 200
MOST_CACHED_BYTES = 32 << 20
"""Counted as they were sent. The few fields that are kept of them take far less."""
LONGEST_WAIT = 2 * times.HOUR
USER_AGENT = "bantou-tx"

_NEXT_PAGE = re.compile(r'<[^>?]*\?([^>]*)>\s*;\s*rel="next"')


class Pages(NamedTuple):
    items: list[Any]
    at: int
    """When the first page was answered, by the forge's clock."""
    pages: int = 1


class _Page(NamedTuple):
    content: Any
    next_query: str
    etag: str
    size: int


class Rest:
    """`root` is the API's address, and each `path` is below it."""

    def __init__(
        self, client: HttpClient, clock: times.Clock, root: str, headers: Mapping[str, str]
    ) -> None:
        self._client = client
        self._clock = clock
        self._root = root
        self._host = urlsplit(root).netloc.rpartition("@")[2]
        self._headers = {"User-Agent": USER_AGENT, **headers}
        self._token = headers.get("Authorization", "").rpartition(" ")[2]
        self._one_at_a_time = DeferredLock()
        self._cache: OrderedDict[tuple[str, Any], _Page] = OrderedDict()
        self._cached_bytes = 0
        self._limits_in_a_row = 0
        self._wait_until = 0
        self._wait_reason = ""

    async def get(self, path: str, type: type[T], **query: object) -> T:
        page, _ = await self._page(_address(path, query), type)
        content: T = page.content
        return content

    async def pages(
        self,
        path: str,
        type: type[T],
        within: str = "",
        until: Callable[[T], bool] | None = None,
        **query: object,
    ) -> Pages:
        """Follows the `Link` header. A page is a list of `type`, or has one in its key `within`.

        It stops after a page with an item for which `until` holds.
        """
        address, page_type = _address(path, query), _page_type(type, within)  # type: ignore[arg-type]
        items: list[T] = []
        first_at = 0
        for count in range(1, MOST_PAGES + 1):
            page, at = await self._page(address, page_type)
            first_at = first_at or at
            found = (page.content.items if within else page.content) or []
            items += found
            if until and any(map(until, found)):
                return Pages(items, first_at, count)
            if not page.next_query:
                # A full last page keeps its ETag when another page appears behind it.
                if len(found) == query.get("per_page"):
                    self._forget((address, page_type))
                return Pages(items, first_at, count)
            # Only the link's query is used, so that the token goes to no other address.
            address = f"{path}?{page.next_query}"
        raise Refused(f"{self._host} lists more than the limit of {MOST_PAGES} pages at {path}")

    async def send(self, method: str, path: str, body: object, type: type[T]) -> T:
        """An empty answer counts as `null`."""
        return self._decode(await self.request(method, path, body), path, type)

    async def request(
        self,
        method: str,
        path: str,
        body: object = None,
        headers: Mapping[str, str] | None = None,
        also: tuple[int, ...] = (),
    ) -> HttpAnswer:
        """The whole answer, never from the cache. Its status is 2xx or one of `also`."""
        sent = {**self._headers, **(headers or {})}
        if body is not None:
            sent["Content-Type"] = "application/json"
        data = b"" if body is None else msgspec.json.encode(body)
        async with self._one_at_a_time:
            now = times.now(self._clock)
            if times.is_ahead(self._wait_until, now, LONGEST_WAIT):
                raise Unavailable(self._wait_reason, self._wait_until - now)
            try:
                answer = await self._client.request(method, self._root + path, sent, data)
            except RequestFailed as error:
                if isinstance(error.cause, OverLimit):
                    raise Refused(f"{self._host} was asked for {path}, and {error}") from None
                raise Unavailable(f"{self._host} does not answer: {error}") from None
            # Within the lock, so that the next in line learns of a limit before it asks.
            self._heed_limit(answer)
        if answer.status // 100 == 2 or answer.status in also:
            return answer
        raise self._error(answer, f"{method} {path.partition('?')[0]}")

    async def _page(self, address: str, type: Any) -> tuple[_Page, int]:
        key = address, type
        if page := self._cache.get(key):
            asked = {"If-None-Match": page.etag}
            answer = await self.request("GET", address, headers=asked, also=(304,))
        else:
            answer = await self.request("GET", address)
        if not page or answer.status != 304:
            link = _NEXT_PAGE.search(header(answer, "Link"))
            content = self._decode(answer, address, type)
            size = len(answer.body) + 1024
            page = _Page(content, link[1] if link else "", header(answer, "ETag"), size)
        self._forget(key)
        if page.etag:
            self._cache[key] = page
            self._cached_bytes += page.size
            while self._cached_bytes > MOST_CACHED_BYTES:
                self._forget(next(iter(self._cache)))
        return page, self._time_of(answer)

    def _forget(self, key: tuple[str, Any]) -> None:
        if page := self._cache.pop(key, None):
            self._cached_bytes -= page.size

    def _decode(self, answer: HttpAnswer, path: str, type: type[T]) -> T:
        try:
            return msgspec.json.decode(answer.body or b"null", type=type)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise Unavailable(
                f"{self._host} did not answer {path.partition('?')[0]} with the JSON expected "
                f"({self._in_one_line(str(error))}); check forge.url and forge.kind"
            ) from None

    def _time_of(self, answer: HttpAnswer) -> int:
        return _date(header(answer, "Date")) or times.now(self._clock)

    def _heed_limit(self, answer: HttpAnswer) -> None:
        if not (wait := self._wait_asked(answer)):
            self._limits_in_a_row = 0
            return
        self._limits_in_a_row += 1
        self._wait_until = times.now(self._clock) + wait
        self._wait_reason = f"{self._host} asks us to wait: {self._message(answer)}"
        raise Unavailable(self._wait_reason, wait)

    def _wait_asked(self, answer: HttpAnswer) -> int:
        if answer.status not in (403, 429, 503):
            return 0
        ends, now = [], self._time_of(answer)
        retry, reset = header(answer, "Retry-After"), header(answer, "X-RateLimit-Reset")
        if retry.isdecimal():
            ends.append(now + int(retry) * times.SECOND)
        elif date := _date(retry):
            ends.append(date)
        if header(answer, "X-RateLimit-Remaining") == "0" and reset.isdecimal():
            ends.append((int(reset) + 1) * times.SECOND)
        if ends:
            return min(max(max(ends) - now, times.SECOND), LONGEST_WAIT)
        if answer.status == 429 or "rate limit" in self._message(answer).lower():
            return timers.backoff(times.MINUTE, self._limits_in_a_row + 1)
        return 0

    def _error(self, answer: HttpAnswer, asked: str) -> Exception:
        said = f"{self._host} answered {asked} with {self._message(answer)}"
        if answer.status == 401:
            return Unavailable(f"{self._host} refuses the token: {self._message(answer)}")
        if answer.status >= 500 or answer.status in (407, 408):
            return Unavailable(said)
        if answer.status in (404, 410):
            return Gone(said)
        if answer.status // 100 == 3:
            return Gone(f"{said}; it may have been renamed or moved")
        return Refused(said)

    def _message(self, answer: HttpAnswer) -> str:
        """The status, and what the forge says of it. A proxy's HTML is left out."""
        try:
            problem = msgspec.json.decode(answer.body, type=_Problem)
        except (msgspec.DecodeError, UnicodeDecodeError):
            return str(answer.status)
        details = [
            each if isinstance(each, str) else each.message or f"{each.field} {each.code}"
            for each in problem.errors or []
        ]
        words = "; ".join(filter(None, [problem.message, *details]))
        return self._in_one_line(f"{answer.status} {words}")

    def _in_one_line(self, text: str) -> str:
        masked = text.replace(self._token, "[token]") if self._token else text
        return " ".join(masked.split())[:400]


class _Detail(msgspec.Struct):
    message: str | None = None
    field: str = ""
    code: str = ""


class _Problem(msgspec.Struct):
    message: str | None = None
    errors: list[_Detail | str] | None = None


def header(answer: HttpAnswer, name: str) -> str:
    """Empty if the answer has none."""
    values = answer.headers.getRawHeaders(name.encode(), [])
    return b", ".join(values).decode("ascii", "replace")


def _date(text: str) -> int:
    parts = parsedate_tz(text)
    return mktime_tz(parts) * times.SECOND if parts else 0


def _address(path: str, query: Mapping[str, object]) -> str:
    return f"{path}?{urlencode(query, quote_via=quote)}" if query else path


@functools.cache
def _page_type(item: Any, within: str) -> Any:
    # Gitea writes some empty lists as null.
    items = list[item] | None
    if not within:
        return items
    return msgspec.defstruct("Page", [("items", items)], rename={"items": within})
