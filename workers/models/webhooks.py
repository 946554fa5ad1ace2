"""What the interfaces take and return for webhooks."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, ConfigDict

from workers.models.fields import Url
from workers.models.results import Model

Event = Literal[
    "job.finished", "answer.changed", "site.held", "site.failing", "site.overdue", "site.recovered"
]
WebhookFormat = Literal["json", "text"]
DeliveryState = Literal["pending", "delivered", "failed"]


class NewWebhook(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True)

    url: Url
    events: tuple[Event, ...] = ()
    """By default all; in the text format, all but job.finished."""
    format: WebhookFormat = "json"
    """text suits Slack's incoming webhooks."""
    new_secret: bool = False
    """Replace the secret of a webhook that exists. Both sign for a day."""


class Webhook(Model):
    id: str
    url: str
    """Its path is cut short, since that is often a secret."""
    events: list[Event]
    format: WebhookFormat
    secret: str | None = None
    """Given only when the webhook is added."""
    disabled: bool
    """Its server answered 410. Add it again to resume."""
    pending: int
    failed: int


class Delivery(Model):
    id: str
    """Sent as the webhook-id header, the same in each attempt."""
    webhook_id: str
    event: str
    state: DeliveryState
    attempts: int
    status: int | None
    """The HTTP status of the last attempt."""
    error: str
    created_at: datetime
    last_attempt_at: datetime | None
    next_attempt_at: datetime | None
