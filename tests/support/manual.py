"""A small manual with one answer two links deep, among pages on other things."""

from tests.support.site import html

GOAL = "How long are deleted snapshots kept?"
ANSWER = "Deleted snapshots are kept for 14 days, and are then removed for good."
ANSWER_PATH = "/docs/trash.html"

TOPICS = {
    "install": "Unpack the archive and put the program on your path. It needs nothing else.",
    "encryption": "Every piece is encrypted with a key that is derived from your passphrase.",
    "remotes": "A vault may live on any machine that you can reach over SSH.",
    "bandwidth": "Pass a limit to upload at most two megabytes a second.",
    "timers": "A timer starts a backup each night at half past two.",
    "logging": "Messages go to the system journal, at the level that you choose.",
    "themes": "The status window follows the light or dark colours of the desktop.",
    "licence": "You may copy this program and give it to your friends.",
}


def trash_page(answer=ANSWER, heading="Retention", other="The undrop command brings one back with its tags."):
    sections = (
        f'<h2 id="{heading.lower()}">{heading}</h2><p>{answer}</p><h2 id="undo">Undoing</h2><p>{other}</p>'
    )
    return html("The trash", sections)


def manual():
    links = {f"{name}.html": name.title() for name in TOPICS} | {"snapshots.html": "Snapshots"}
    return {
        "/docs/": html("Larder manual", "Larder copies folders into a vault.", links),
        "/docs/snapshots.html": html(
            "Listing", "The list shows the newest first.", {"trash.html": "Deleted snapshots"}
        ),
        ANSWER_PATH: trash_page(),
        **{f"/docs/{name}.html": html(name.title(), text) for name, text in TOPICS.items()},
    }
