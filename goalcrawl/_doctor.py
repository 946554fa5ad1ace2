"""What `doctor` checks."""

from collections.abc import Callable

from pydantic import BaseModel

from crawler.errors import CrawlError
from goalcrawl._doctor_services import State, examine_services
from goalcrawl._runtime.runtime import Runtime
from ranking.passages import Candidate, Goal
from store import health, tasks
from workers.models.errors import GoalcrawlError
from workers.models.text_form import plural
from workers.queue.registry import LANES, QUEUES


class Finding(BaseModel):
    name: str
    state: State
    detail: str


def examine(runtime: Runtime, *, contact: bool = False) -> list[Finding]:
    checks: dict[str, Callable[[Runtime], tuple[State, str]]] = {
        "mode": _mode,
        "store": _store,
        "workers": _workers,
        "models": _models,
        "browser": _browser,
    }
    findings = []
    for name, check in checks.items():
        try:
            with runtime.explained():
                state, detail = check(runtime)
        except GoalcrawlError as error:
            state, detail = "failed", error.message
        findings.append(Finding(name=name, state=state, detail=detail))
    services = examine_services(runtime.context.options.remote, contact=contact)
    return findings + [Finding(name=name, state=state, detail=detail) for name, state, detail in services]


def _mode(runtime: Runtime) -> tuple[State, str]:
    if not runtime.is_distributed:
        return "ok", f"embedded: tasks run on threads, without Celery; home is {runtime.settings.home}"
    runtime.broker.check()
    return "ok", "distributed: Celery on Redis, which answers"


def _store(runtime: Runtime) -> tuple[State, str]:
    database = runtime.context.database
    with database.connect() as db:
        about = health.describe(db)
    size = f"{plural(about.pages, 'page')}, {about.size}"
    return "ok", f"Postgres {about.postgres} with pgvector {about.pgvector} at {database.address}; {size}"


def _workers(runtime: Runtime) -> tuple[State, str]:
    with runtime.context.database.connect() as db:
        live, waiting = tasks.live_workers(db), sum(tasks.depths(db).values())
    served = {LANES[lane].queue for worker in live for lane in worker.lanes if lane in LANES}
    summary = f"{plural(len(live), 'worker')} running, {plural(waiting, 'task')} to do"
    if runtime.is_distributed and (missing := ",".join(queue for queue in QUEUES if queue not in served)):
        return "failed", f"{summary}; start `goalcrawl worker --queues {missing}`"
    return (
        "ok",
        summary if live else f"{summary}; commands run their own jobs, and schedules need `goalcrawl worker`",
    )


def _models(runtime: Runtime) -> tuple[State, str]:
    settings = runtime.settings
    cascade = runtime.context.ranker.start(Goal("Do the models load?"))
    cascade.add([Candidate("doctor", "", 0, 0, "The models load.")])
    problems = [message for _, message in cascade.select(0).degraded]
    runtime.context.ranker.embedder_for("")
    names = f"{settings.embedder or 'no embedder'} and {settings.reranker or 'no reranker'}"
    if problems:
        return "failed", " ".join(problems)
    return (
        "ok",
        f"{names}, in {settings.models_dir}",
    )


def _browser(runtime: Runtime) -> tuple[State, str]:
    from crawler.download.browser import find_chromium

    try:
        return "ok", f"{find_chromium(runtime.settings.browser)} renders pages that need JavaScript"
    except CrawlError as error:
        return "note", error.message.replace(
            "The page needs JavaScript, and", "Pages that need JavaScript are only listed:"
        )
