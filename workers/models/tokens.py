"""What the interfaces take and return for the server's tokens."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from workers.models.fields import Line, Short
from workers.models.result_data import Model, Occasional

Role = Literal["operator", "agent"]

MAX_SITES = 100  # as many as one query may name


class NewToken(BaseModel):
    name: Short
    role: Role
    sites: Annotated[list[Line], Field(max_length=MAX_SITES)] | None


class Token(Model):
    name: str
    role: Role
    sites: list[str] | None
    """None is all sites, present and future."""
    created_at: datetime
    secret: Occasional[str] = None
    """Given only when the token is created."""
