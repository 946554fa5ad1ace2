"""Our own Scrapy signals."""

# No more requests are to be sent. With `abort=True`, transfers in progress end too.
downloads_stopped = object()
