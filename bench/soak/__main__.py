import argparse
import random
import shutil
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import bench.soak
from bench.soak.cluster import FAULTS as PROCESS_FAULTS
from bench.soak.cluster import Cluster, cluster
from bench.soak.sites import FAULTS as SITE_FAULTS
from bench.soak.sites import GOAL, WATCHED_PATH, ChangingSite

SITES = 8
WATCHES = 3
FAULTY_SITES = 4  # in each round, and as many process faults at most
STUCK_AFTER_S = 300

# What a query can find, and what is reported. Ids and times differ between runs, and are left out.
CONTENTS = {
    "page": "SELECT key, sha256 FROM pages JOIN versions ON versions.id = version_id",
    "page of a site": """SELECT name, pages.key FROM site_pages
        JOIN sites ON sites.id = site_id JOIN pages ON pages.id = page_id""",
    "passage": "SELECT key, ordinal, md5(text) FROM passages JOIN pages ON pages.id = page_id",
    "posting": "SELECT key, ordinal, md5(terms::text) FROM postings JOIN pages ON pages.id = page_id",
    "vector": "SELECT key, ordinal, md5(signs::text) FROM sketches JOIN pages ON pages.id = page_id",
    "watch report": "SELECT change ->> 'url', change ->> 'kind', change ->> 'diff' FROM changes",
}

Snapshot = Counter[tuple[Any, ...]]


@dataclass
class Round:
    site_faults: dict[str, str]  # by the site's name
    process_faults: list[str] = field(default_factory=list)
    snapshot: Snapshot = field(default_factory=Counter)
    problems: list[str] = field(default_factory=list)


def start_crawls(running: Cluster, sites: list[ChangingSite]) -> None:
    running.client.index([site.url("/docs/") for site in sites], name=[s.name for s in sites], detach=True)
    running.sql("UPDATE watches SET next_run_at = now()")


def finish_crawls(running: Cluster) -> Snapshot:
    running.settle()
    deadline = time.monotonic() + STUCK_AFTER_S
    while work := running.open_work():
        if time.monotonic() > deadline or running.dead_workers():
            sys.exit(f"Stuck: {work}. Workers that exited by themselves: {running.dead_workers()}")
        time.sleep(0.3)
    return Counter((kind, *row) for kind, query in CONTENTS.items() for row in running.sql(query))


def set_up(running: Cluster, sites: list[ChangingSite]) -> None:
    for site in sites:
        site.reset()
    start_crawls(running, sites)
    finish_crawls(running)
    for site in sites[:WATCHES]:
        running.client.watch(site.url(WATCHED_PATH), GOAL, every="30d", max_pages=1)


def wrong_states(running: Cluster, faulty: dict[str, str]) -> Iterator[str]:
    for site in running.client.sites():
        if (site.state == "complete" and site.status == "done") == (site.name in faulty):
            fault = faulty.get(site.name, "no fault")
            yield f"{site.name} had {fault}, and is {site.state} with a {site.status} crawl. {site.cause}"


def disturbed_rounds(running: Cluster, sites: list[ChangingSite], faults: int, seed: int) -> Iterator[Round]:
    """Half of the faults are the sites'. A process fault counts only if it comes while there is work."""
    site_rng, rng = random.Random(seed), random.Random(seed + 1)
    site_faults_left = faults // 2
    process_faults = rng.choices(PROCESS_FAULTS, weights=(3, 3, 2, 1, 1), k=faults - site_faults_left)
    while site_faults_left or process_faults:
        faulty = site_rng.sample(sites, min(FAULTY_SITES, site_faults_left))
        site_faults_left -= len(faulty)
        this = Round({})
        for site in sites:
            if site in faulty:
                fault, spared = site_rng.choice([*SITE_FAULTS]), site_rng.choice([0, 0, 1, 3])
                site.set_fault(fault, spared)
                this.site_faults[site.name] = f"{fault} after {spared} pages"
            else:
                site.set_fault(None)
                site.publish()
        start_crawls(running, sites)
        while process_faults and len(this.process_faults) < FAULTY_SITES:
            time.sleep(rng.uniform(0.2, 3))
            if not running.open_work():
                break
            if running.inject(process_faults[-1], rng):
                this.process_faults.append(process_faults.pop())
        this.snapshot = finish_crawls(running)
        this.problems += wrong_states(running, this.site_faults)
        yield this


def compare(running: Cluster, sites: list[ChangingSite], rounds: list[Round]) -> None:
    """A difference is reported in the round in which it first appears."""
    known: set[str] = set()
    for this in rounds:
        for site in sites:
            if site.name not in this.site_faults:
                site.publish()
        start_crawls(running, sites)
        expected = finish_crawls(running)
        differences = {f"missing {row}" for row in expected - this.snapshot}
        differences |= {f"extra {row}" for row in this.snapshot - expected}
        this.problems += sorted(differences - known)
        this.problems += (f"undisturbed, {problem}" for problem in wrong_states(running, {}))
        known = differences


def main() -> None:
    parser = argparse.ArgumentParser(description=bench.soak.__doc__)
    parser.add_argument("--faults", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0, help="fixes the faults, but not what each interrupts")
    parser.add_argument("--log", type=Path, help="where to keep the disturbed workers' log")
    args = parser.parse_args()
    started, rounds = time.monotonic(), []
    with ExitStack() as cleanup:
        sites = [cleanup.enter_context(closing(ChangingSite(f"site{n}", args.seed))) for n in range(SITES)]
        print(*(f"{site.name} is {site.url()}" for site in sites), sep=", ")
        with cluster() as running, ExitStack() as keeping:
            if args.log:
                keeping.callback(shutil.copy, running.log, args.log)
            set_up(running, sites)
            for this in disturbed_rounds(running, sites, args.faults, args.seed):
                rounds.append(this)
                print(f"Round {len(rounds)}: {this.site_faults}; {this.process_faults}", flush=True)
        with cluster(workers=1) as running:
            set_up(running, sites)
            compare(running, sites, rounds)

    problems = [f"Round {n}: {problem}" for n, this in enumerate(rounds, 1) for problem in this.problems]
    site_faults = [fault.partition(" after")[0] for this in rounds for fault in this.site_faults.values()]
    counts = Counter(site_faults + [fault for this in rounds for fault in this.process_faults])
    print(*problems, ", ".join(f"{fault}: {count}" for fault, count in sorted(counts.items())), sep="\n")
    print(
        f"{counts.total()} faults in {len(rounds)} rounds and {time.monotonic() - started:.0f} s: "
        f"{len(problems)} differences among {sum(this.snapshot.total() for this in rounds):,} rows, no stuck job"
    )
    sys.exit(bool(problems))


if __name__ == "__main__":
    main()
