"""Routes that tell whether answers are still true."""

from typing import Annotated

from fastapi import APIRouter, Query, Request
from pydantic import BaseModel

from goalcrawl._doors.bodies import ChangesWanted, Verifying, Watching
from goalcrawl._doors.http.given import OPERATOR_ONLY, Paged, TheDesk, link_to
from workers.results import Change, Verification, Watch

router = APIRouter(prefix="/v1", tags=["Stay true"])


class Watches(BaseModel):
    watches: list[Watch]


class Changes(Paged):
    changes: list[Change]


class Verified(BaseModel):
    passages: list[Verification]


@router.post("/watch", dependencies=OPERATOR_ONLY)
async def watch(watching: Watching, desk: TheDesk) -> Watch:
    """Answer a goal now and on a schedule, and record when its answer changes."""
    return await desk.watch(watching)


@router.get("/watches")
async def watches(desk: TheDesk) -> Watches:
    """Watched goals, with the passages that answered last."""
    return Watches(watches=await desk.call(desk.client.watches))


@router.delete("/watches/{id}", status_code=204, dependencies=OPERATOR_ONLY)
async def unwatch(id: str, desk: TheDesk) -> None:
    """Remove a watch and its changes."""
    await desk.call(desk.client.unwatch, id)


@router.get("/changes")
async def changes(wanted: Annotated[ChangesWanted, Query()], http: Request, desk: TheDesk) -> Changes:
    """What changed in watched answers, oldest first."""
    limit = wanted.limit
    found = await desk.call(desk.client.changes, **{**wanted.model_dump(), "limit": limit + 1})
    more = link_to(http, after=found[limit - 1].id) if found[limit:] else None
    return Changes(changes=found[:limit], next=more)


@router.post("/verify")
async def verify(verifying: Verifying, desk: TheDesk) -> Verified:
    """Check cited passages against their pages as they are now."""
    return Verified(passages=await desk.call_slow(desk.client.verify, verifying.passage_ids))
