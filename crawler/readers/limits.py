"""What a reader refuses. docs/reading.md states each limit beside the largest real case seen."""

MAX_DEPTH = 300  # nested elements or JSON values
MAX_ELEMENTS = 2_000_000
MAX_LINKS = 100_000
MAX_SPAN_CHARS = 5_000_000  # what rowspan and colspan may add to a page by repeating or padding cells
MAX_PDF_PAGES = 5_000
MAX_PDF_CHARS = 30_000_000  # a page's content is compressed, so a small file can hold any amount
