"""A small manual, as candidates."""

from ranking.passages import Candidate

SITE = "http://docs.invalid"


def page(path, title, *sections):
    """Each section is a heading and then its passages."""
    candidates, start = [], 0
    for heading, *texts in sections:
        for text in texts:
            anchor, text = heading.lower().replace(" ", "-"), f"{text}\n\n"
            candidates.append(
                Candidate(SITE + path, title, len(candidates), start, text, (title, heading), anchor)
            )
            start += len(text)
    return candidates


STORAGE = page(
    "/storage.html",
    "Storage",
    ("Removing", "Call `purge_tree(path)` to delete a directory together with everything inside it."),
    ("Quotas", "Each account may store 50 gigabytes by default. An administrator can raise the quota."),
    ("Compression", "Blocks are compressed with zstd at level 3 before they are written."),
)
NETWORK = page(
    "/network.html",
    "Network",
    ("Port", "The server listens on port 7431 by default. Set `listen_port` to change it."),
    ("Time-outs", "An idle connection is closed after ninety seconds."),
    ("Proxies", "Requests go through the proxy that `upstream_proxy` names."),
)
CHINESE = page(
    "/zh.html",
    "手册",
    ("天气", "北京的冬天很冷，经常下雪，夏天则炎热多雨。"),
    ("密码", "如果忘记了密码，可以在登录页面点击重置链接，然后查收邮件。"),
    ("备份", "系统每天凌晨三点自动备份全部数据，备份保留三十天。"),
)


def filler(pages, passages=10):
    return [
        candidate
        for n in range(pages)
        for candidate in page(
            f"/birds-{n}.html",
            f"Birds {n}",
            *(
                (f"Flock {m}", f"Flock {n}-{m} of swallows nests beside the lake in spring.")
                for m in range(passages)
            ),
        )
    ]
