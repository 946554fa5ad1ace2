"""Bot challenges. They are reported as such, and never stored, retried or worked round."""

from scrapy import Request
from scrapy.http import Response

from crawler.errors import CrawlError
from crawler.urls import host_of

_HEADERS = {"cf-mitigated": "Cloudflare", "x-amzn-waf-action": "AWS WAF", "x-vercel-mitigated": "Vercel"}
# Markup of the challenge page itself. A page that shows it as code has its "<" escaped.
_MARKUP = {b'<script id="anubis_challenge"': "Anubis"}
# Addresses and names that a real page may mention too, so they count only with an error status.
_ERROR_MARKUP = {
    b"_cf_chl_opt": "Cloudflare",
    b"captcha-delivery.com": "DataDome",
    b"_Incapsula_Resource": "Imperva",
    b"px-captcha": "HUMAN",
}
_MAX_BYTES = 128 * 1024


class ChallengeMiddleware:
    def process_response(self, request: Request, response: Response) -> Response:
        if vendor := _vendor(response):
            message = (
                f"{host_of(response.url)} answers with a bot challenge ({vendor}), which goalcrawl does not "
                "solve. Ask the site's owner to allow the crawler, or index the documentation's source."
            )
            raise CrawlError("bot_challenge", message, response.url)
        return response


def _vendor(response: Response) -> str | None:
    found = [vendor for name, vendor in _HEADERS.items() if name in response.headers]
    if b"html" in (response.headers.get("Content-Type") or b""):
        marks = _MARKUP | (_ERROR_MARKUP if response.status in (401, 403, 429, 503) else {})
        found += [vendor for mark, vendor in marks.items() if response.body.find(mark, 0, _MAX_BYTES) >= 0]
    return found[0] if found else None
