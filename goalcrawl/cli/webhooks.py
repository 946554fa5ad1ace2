"""Commands that manage webhooks."""

from typing import Annotated, Any, Literal

import typer
from typer import Argument, Option

from goalcrawl.cli import flags
from goalcrawl.cli.output import FAILED, connected, say, show_list, show_table, warn

app = typer.Typer()
webhooks = typer.Typer(
    help="Send alerts and other events to Slack or to your own service.", no_args_is_help=True
)
app.add_typer(webhooks, name="webhooks")

Id = Annotated[str, Argument(help="The webhook, as `webhooks list` shows it.")]
_EVENTS = "job.finished, answer.changed, site.held, site.failing, site.overdue or site.recovered"


@webhooks.command()
def add(
    url: Annotated[str, Argument(help="Where to POST the events.")],
    event: Annotated[
        list[str] | None, Option(help=f"{_EVENTS}. By default all; in text, all but the first.")
    ] = None,
    format: Annotated[Literal["json", "text"], Option(help="text suits Slack's incoming webhooks.")] = "json",
    new_secret: Annotated[
        bool, Option("--new-secret", help="Replace its secret. Both sign for a day.")
    ] = False,
    as_json: flags.Json = False,
) -> None:
    """Add a webhook, or change the one that has this URL."""
    events: Any = ",".join(event or ()).replace(",", " ").split()
    with connected(as_json) as client:
        added = client.add_webhook(url, events=events, format=format, new_secret=new_secret)
    if as_json:
        return say(added.model_dump_json())
    say(f"Webhook {added.id} gets {', '.join(added.events)}.\nIts signing secret is {added.secret}")
    return warn(f"Try it with `goalcrawl webhooks test {added.id}`.")


@webhooks.command("list")
def list_webhooks(as_json: flags.Json = False) -> None:
    """List webhooks."""
    with connected(as_json) as client:
        found = client.webhooks()
    if as_json:
        return show_list("webhooks", found)
    rows = [
        (
            w.id,
            w.url,
            w.format,
            w.pending,
            w.failed,
            "none: disabled by HTTP 410" if w.disabled else " ".join(w.events),
        )
        for w in found
    ]
    header = ("id", "URL", "format", "pending", "failed", "events")
    return show_table(header, rows, "No webhooks yet. Add one with `goalcrawl webhooks add URL`.")


@webhooks.command()
def remove(id: Id) -> None:
    """Remove a webhook and its deliveries."""
    with connected() as client:
        client.remove_webhook(id)
    say(f"Removed webhook {id}.")


@webhooks.command()
def test(id: Id, as_json: flags.Json = False) -> None:
    """Send a test event once. Exits with 1 unless it is delivered."""
    with connected(as_json) as client:
        sent = client.test_webhook(id)
    outcomes = {
        "delivered": f"Delivered: HTTP {sent.status}.",
        "failed": f"Not delivered. {sent.error}",
        "pending": "Not sent yet. Check that a worker is running, with `goalcrawl doctor`.",
    }
    say(sent.model_dump_json() if as_json else outcomes[sent.state])
    if sent.state != "delivered":
        raise typer.Exit(FAILED)


@webhooks.command()
def deliveries(
    webhook: Annotated[str | None, Option(help="Only this webhook's.")] = None,
    state: Annotated[Literal["pending", "delivered", "failed"] | None, Option(help="Only these.")] = None,
    limit: flags.Limit = 50,
    as_json: flags.Json = False,
) -> None:
    """Show the log of deliveries, newest first."""
    with connected(as_json) as client:
        found = client.deliveries(webhook=webhook, state=state, limit=limit)
    if as_json:
        return show_list("deliveries", found)
    rows = [(d.id, d.created_at, d.event, d.state, d.attempts, d.next_attempt_at, d.error) for d in found]
    header = ("id", "created", "event", "state", "attempts", "next attempt", "last error")
    return show_table(header, rows, "No deliveries.")
