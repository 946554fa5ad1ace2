"""Scrapy's decompression, with errors that name the cause."""

from scrapy import Request, Spider
from scrapy.downloadermiddlewares.httpcompression import HttpCompressionMiddleware
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response

from crawler.download.responses import too_large
from crawler.errors import CrawlError


class CompressionMiddleware(HttpCompressionMiddleware):
    def process_response(
        self, request: Request, response: Response, spider: Spider | None = None
    ) -> Request | Response:
        try:
            return super().process_response(request, response)
        except IgnoreRequest:
            raise too_large(request.url, self._max_size) from None
        except Exception as error:  # each decompressor has errors of its own
            message = f"The page's Content-Encoding is broken ({error}). Check it in a browser."
            raise CrawlError("broken_encoding", message, request.url) from error
