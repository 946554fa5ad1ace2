"""One attempt at a delivery: a POST under the address guard, signed as Standard Webhooks specifies."""

import html
import json
import random
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from store.rows import Record
from workers.context import AppContext

TEST_EVENT = "webhook.test"
TIMEOUT_S = 15
RETRY_DELAYS_S = (5, 60, 300, 1800, 2 * 3600, 5 * 3600, 10 * 3600, 14 * 3600, 20 * 3600)
MAX_RETRY_AFTER_S = 3600
OLD_SECRET_SIGNS_FOR = timedelta(days=1)


class Attempt(NamedTuple):
    status: int | None = None
    error: str = ""
    retry_after_s: float = 0
    is_final: bool = False  # trying again cannot help


def message_id(delivery: Record) -> str:
    return f"msg_{delivery.webhook_id}_{delivery.id}"


def signed(webhook: Record, delivery: Record) -> tuple[bytes, dict[str, str]]:
    """The body and headers of a delivery in the json or text format."""
    from standardwebhooks import Webhook

    payload = delivery.payload
    if webhook.format == "text":  # Slack reads &, < and > as markup even with mrkdwn off
        payload = {"text": html.escape(payload["text"], quote=False), "mrkdwn": False}
    body, id, now = json.dumps(payload), message_id(delivery), datetime.now(UTC)
    in_use = webhook.secrets[: 2 if now - webhook.secret_changed_at < OLD_SECRET_SIGNS_FOR else 1]
    return body.encode(), {
        "webhook-id": id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": " ".join(Webhook(secret).sign(id, now, body) for secret in in_use),
    }


def post(context: AppContext, webhook: Record, body: bytes, headers: Mapping[str, str]) -> Attempt:
    """No redirect is followed. Errors never quote the URL's path or the reply, which may hold secrets."""
    import aiohttp

    from crawler import loop
    from crawler.download.address_guard import AddressGuard, PrivateAddress
    from crawler.errors import CrawlError
    from crawler.urls import host_of, request_url

    options, url, host = context.options.crawler, request_url(webhook.url), host_of(webhook.url)
    networks = AddressGuard.of(options.allow_private, [url] if webhook.is_trusted else ()).networks_for(url)
    sessions = context.downloads.sessions

    async def exchange() -> Attempt:
        async with sessions.request(
            "POST",
            url,
            networks,
            data=body,
            headers={"User-Agent": options.user_agent, "Content-Type": "application/json", **headers},
            allow_redirects=False,
            timeout=aiohttp.ClientTimeout(total=TIMEOUT_S),
        ) as reply:
            status, pause = reply.status, reply.headers.get("Retry-After", "")
        error = "" if 200 <= status < 300 else f"{host} answered HTTP {status}."
        return Attempt(status, error, min(float(pause), MAX_RETRY_AFTER_S) if pause.isdecimal() else 0)

    try:
        return loop.run(exchange())
    except PrivateAddress:
        return Attempt(
            error=f"{host} is a private address. List it in GOALCRAWL_ALLOW_PRIVATE.", is_final=True
        )
    except TimeoutError:
        return Attempt(error=f"{host} did not answer in {TIMEOUT_S} s.")
    except CrawlError as error:
        return Attempt(error=error.message)
    except (aiohttp.ClientError, OSError) as error:
        return Attempt(error=f"{host} is out of reach ({type(error).__name__}).")


def retry_delay_s(delivery: Record, attempt: Attempt, max_retries: int) -> float | None:
    """None if the delivery is over, delivered or not."""
    if (
        not attempt.error
        or attempt.is_final
        or delivery.event == TEST_EVENT
        or delivery.attempts >= max_retries
    ):
        return None
    return max(RETRY_DELAYS_S[delivery.attempts] * random.uniform(0.9, 1.1), attempt.retry_after_s)
