"""The Celery app for Celery's own tools: `celery -A goalcrawl worker`, `inspect` and `flower`."""

from goalcrawl._runtime.runtime import Runtime
from goalcrawl.settings import Settings
from workers.models.errors import GoalcrawlError

try:
    app = Runtime(Settings.load()).celery.app
except GoalcrawlError as error:
    raise SystemExit(error.message) from None
