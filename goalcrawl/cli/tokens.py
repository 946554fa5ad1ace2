"""Commands that manage the server's tokens."""

from typing import Annotated, Literal

import typer
from typer import Argument, Option

from goalcrawl.cli import flags
from goalcrawl.cli.output import connected, say, show_list, show_table, warn

app = typer.Typer()
tokens = typer.Typer(
    help="Create, list and revoke tokens for HTTP, MCP and the web page.", no_args_is_help=True
)
app.add_typer(tokens, name="tokens")

Name = Annotated[str, Argument(help="Whose token it is.")]


@tokens.command()
def create(
    name: Name,
    role: Annotated[
        Literal["agent", "operator"], Option(help="An agent asks and polls. An operator also keeps sites.")
    ] = "agent",
    site: Annotated[
        list[str] | None, Option(help="Limit it to this site, or to those of tag:NAME. Repeat for more.")
    ] = None,
    as_json: flags.Json = False,
) -> None:
    """Print a new token. From the first one on, the server refuses calls without a token."""
    with connected(as_json) as client:
        token = client.create_token(name, role=role, sites=site or None)
    say(token.model_dump_json() if as_json else token.secret or "")
    warn("Keep it now: only its hash is stored.")


@tokens.command("list")
def list_tokens(as_json: flags.Json = False) -> None:
    """List the valid tokens, without their secrets."""
    with connected(as_json) as client:
        found = client.tokens()
    if as_json:
        show_list("tokens", found)
        return
    rows = [(t.name, t.role, t.created_at, "all" if t.sites is None else ", ".join(t.sites)) for t in found]
    show_table(
        ("name", "role", "created", "sites"), rows, "No tokens. Add one with `goalcrawl tokens create NAME`."
    )


@tokens.command()
def revoke(name: Name) -> None:
    """End a token at once, on every server."""
    with connected() as client:
        client.revoke_token(name)
    say(f"Revoked {name}.")
