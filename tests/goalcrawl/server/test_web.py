"""The web page, in Chromium."""

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.manual import ANSWER, ANSWER_PATH, GOAL, trash_page
from tests.support.processes import program
from tests.support.site import html

expect.set_options(timeout=60_000)

MARKUP = "<img src=x onerror=alert(1)><script>alert(2)</script>"


@pytest.fixture
def open_tab():
    """Nothing may be logged as an error, such as a breach of the content security policy."""
    faults = []
    with sync_playwright() as playwright:
        flags = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server"]
        browser = playwright.chromium.launch(executable_path=program("chromium"), args=flags)

        def open_tab(server, path="/", **options):
            tab = browser.new_page(base_url=server.origin, **options)
            tab.set_default_timeout(60_000)
            tab.on("pageerror", faults.append)
            tab.on("dialog", faults.append)
            tab.on("console", lambda line: "Policy" in line.text and faults.append(line.text))
            tab.goto(path)
            return tab

        yield open_tab
        browser.close()
    assert not faults


def submit(tab, button, **fields):
    for name, value in fields.items():
        tab.locator(f"input[name={name}]").first.fill(value)
    tab.get_by_role("button", name=button, exact=True).click()


def test_a_goal_is_asked_by_keyboard_and_shows_passages_savings_and_the_way(open_tab, server, docs):
    tab = open_tab(server)
    for _ in range(6):  # the skip link, the menu, and the first field
        tab.keyboard.press("Tab")
    for text, key in ((GOAL, "Tab"), (docs.url("/docs/"), "Enter")):
        tab.keyboard.type(text)
        tab.keyboard.press(key)
    expect(tab.get_by_text("Tokens saved")).to_be_visible()
    best = tab.locator(".passage").first
    expect(best).to_contain_text(ANSWER)
    expect(best.get_by_role("link")).to_have_attribute("href", docs.url(f"{ANSWER_PATH}#retention"))
    parent = tab.locator(".way li li", has=tab.get_by_text("/docs/snapshots.html"))
    expect(parent.locator("li div.cited")).to_contain_text(ANSWER_PATH)
    colours = tab.locator(".score").evaluate_all(
        "all => all.map(one => getComputedStyle(one).backgroundColor)"
    )
    assert len(set(colours)) > 1


def test_page_text_stays_text(open_tab, server, site):
    escaped = MARKUP.replace("<", "&lt;")
    site.pages["/"] = html(escaped, f"{ANSWER} {escaped}")
    job = server.client.crawl(site.url(), f"{GOAL} {MARKUP}")
    tab = open_tab(server, f"/jobs/{job.id}")
    expect(tab.locator("h1")).to_have_text(f"{GOAL} {MARKUP}")
    expect(tab.locator("blockquote").last).to_contain_text("<script>alert(2)</script>")
    assert tab.locator("main img, main script").count() == 0
    assert "default-src 'none'" in server.get(f"/jobs/{job.id}").headers["content-security-policy"]


def test_a_refused_form_says_why_and_keeps_what_was_typed(open_tab, server, make_site):
    tab = open_tab(server)
    submit(tab, "Ask", goal=GOAL, url=make_site().url())
    expect(tab.get_by_role("alert")).to_contain_text("GOALCRAWL_ALLOW_PRIVATE")
    expect(tab.get_by_label("Goal")).to_have_value(GOAL)
    tab.goto("/jobs/nothing")
    expect(tab.get_by_role("alert")).to_contain_text("no job")


def test_a_running_job_can_be_cancelled_and_a_failed_one_tells_why(open_tab, server, site, held):
    tab = open_tab(server)
    submit(tab, "Ask", goal=GOAL, url=site.url("/held.html"))
    submit(tab, "Cancel")
    expect(tab.locator(".badge").first).to_have_text("cancelled")
    tab.goto("/")
    submit(tab, "Ask", goal=GOAL, url=site.url("/missing.html"))
    expect(tab.locator("#live .alert")).to_contain_text("404")
    tab.get_by_role("link", name="Jobs").click()
    expect(tab.locator(".badge")).to_have_text(["failed", "cancelled"])


def test_a_site_is_added_scheduled_and_asked(open_tab, server, docs):
    tab = open_tab(server, "/sites")
    submit(tab, "Add site", url=docs.url("/docs/"), name="larder", every="1d")
    expect(tab.locator(".badge")).to_have_text("done")
    expect(tab.locator(".facts dd").first).to_have_text("11")
    submit(tab, "Save schedule", schedule="often")
    expect(tab.get_by_role("alert")).to_contain_text("not a schedule")
    tab.get_by_label("Paused").check()
    submit(tab, "Save schedule", schedule="6h")
    expect(tab.locator(".facts dd").last).to_have_text("paused")
    assert [(site.every, site.paused) for site in server.client.sites()] == [("6h", True)]
    tab.goto("/")
    submit(tab, "Ask", goal=GOAL)
    expect(tab.locator(".passage").first).to_contain_text(ANSWER)


def test_a_watch_shows_its_diff_and_is_removed(open_tab, server, docs):
    tab = open_tab(server, "/watches")
    submit(tab, "Watch", goal=GOAL, url=docs.url("/docs/"))
    expect(tab.get_by_text("The answer now")).to_be_visible()
    docs.pages[ANSWER_PATH] = trash_page(ANSWER.replace("14", "30"))
    submit(tab, "Watch", goal=GOAL, url=docs.url("/docs/"))
    expect(tab.locator("del")).to_have_text("14")
    expect(tab.locator("ins")).to_have_text("30")
    tab.get_by_text("Remove", exact=True).click()
    submit(tab, "Remove this watch and its changes")
    expect(tab.get_by_text("None yet.")).to_be_visible()


def test_every_view_fits_a_narrow_screen_and_follows_the_colour_scheme(open_tab, server, docs):
    job = server.client.crawl(docs.url("/docs/"), GOAL)
    server.client.index(docs.url("/docs/"), every="1d")
    server.client.watch(docs.url("/docs/"), GOAL)
    tab = open_tab(server, viewport={"width": 320, "height": 600})
    for path in ("/", "/sites", "/jobs", f"/jobs/{job.id}", "/watches"):
        tab.goto(path)
        assert tab.evaluate("document.documentElement.scrollWidth") == 320, path
    light = tab.evaluate("getComputedStyle(document.body).backgroundColor")
    tab.emulate_media(color_scheme="dark")
    expect(tab.locator("body")).not_to_have_css("background-color", light)


def test_the_tokens_are_honoured(open_tab, make_server, site):
    server = make_server(api_token="operators-token", agent_token="agents-token")
    assert server.get("/").headers["www-authenticate"].startswith("Basic")
    operator = open_tab(server, "/sites", http_credentials={"username": "", "password": "operators-token"})
    expect(operator.get_by_role("button", name="Add site")).to_be_visible()
    agent = ("", "agents-token")
    assert "Add site" not in server.get("/sites", auth=agent).text
    assert server.post("/sites", data={"url": site.url()}, auth=agent).status_code == 403


def test_another_site_cannot_post_a_form(open_tab, server, site):
    field = f'<input name="url" value="{site.url()}">'
    site.pages["/"] = f'<form method="post" action="{server.origin}/sites">{field}<button>Go</button></form>'
    tab = open_tab(server, site.url())
    submit(tab, "Go")
    expect(tab.locator("body")).to_contain_text("other sites may not call")
    assert server.client.sites() == []
