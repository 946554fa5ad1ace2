"""Sites and watches: what is kept fresh."""

from fastapi import APIRouter, Request, Response

from goalcrawl._doors.bodies import Indexing, Scheduling, Watching
from goalcrawl._doors.http.given import OPERATOR_ONLY, TheDesk
from goalcrawl._doors.page.jobs import Field
from goalcrawl._doors.page.views import go_to, show
from workers.errors import GoalcrawlError
from workers.requests import checked

router = APIRouter()

CHANGES_SHOWN = 50


@router.get("/sites")
async def sites(http: Request, desk: TheDesk) -> Response:
    return await _show_sites(http, desk)


@router.post("/sites", dependencies=OPERATOR_ONLY)
async def index(
    http: Request, desk: TheDesk, url: Field = "", name: Field = "", every: Field = ""
) -> Response:
    try:
        await desk.index(checked(Indexing, urls=url, name=name.strip() or None, every=every.strip() or None))
    except GoalcrawlError as error:
        return await _show_sites(http, desk, error)
    return go_to("/sites")


@router.post("/sites/schedule", dependencies=OPERATOR_ONLY)
async def schedule(
    http: Request, desk: TheDesk, site: Field = "", schedule: Field = "", paused: Field = ""
) -> Response:
    """An empty schedule removes it."""
    every = schedule.strip() or None
    try:
        wanted = checked(Scheduling, site=site, every=every, paused=bool(paused), remove=not every)
        await desk.call(desk.client.schedule, **wanted.model_dump())
    except GoalcrawlError as error:
        return await _show_sites(http, desk, error)
    return go_to("/sites")


@router.get("/watches")
async def watches(http: Request, desk: TheDesk) -> Response:
    return await _show_watches(http, desk)


@router.post("/watches", dependencies=OPERATOR_ONLY)
async def watch(
    http: Request, desk: TheDesk, url: Field = "", goal: Field = "", every: Field = "1d"
) -> Response:
    try:
        await desk.watch(checked(Watching, url=url, goal=goal, every=every))
    except GoalcrawlError as error:
        return await _show_watches(http, desk, error)
    return go_to("/watches")


@router.post("/watches/{id}/remove", dependencies=OPERATOR_ONLY)
async def unwatch(id: str, desk: TheDesk) -> Response:
    await desk.call(desk.client.unwatch, id)
    return go_to("/watches")


async def _show_sites(http: Request, desk: TheDesk, error: GoalcrawlError | None = None) -> Response:
    return show(http, "sites", error, typed=await http.form(), sites=await desk.call(desk.client.sites))


async def _show_watches(http: Request, desk: TheDesk, error: GoalcrawlError | None = None) -> Response:
    changes = await desk.call(desk.client.changes, limit=CHANGES_SHOWN)
    watches = await desk.call(desk.client.watches)
    return show(http, "watches", error, typed=await http.form(), watches=watches, changes=changes[::-1])
