"""The limit for each host, shared by all workers. Slots are advisory locks, so a killed worker holds none."""

from contextlib import suppress

from sqlalchemy import Connection, text

from store.database import OUTAGES, Database

_BUSY_RETRY_S = 0.02

# The recursion stops at the first slot that it gets, which a WHERE clause with LIMIT would not promise.
_TAKE_SLOT = text("""
    WITH RECURSIVE tried(place, is_ours) AS (
        SELECT 0, false
        UNION ALL
        SELECT place + 1, pg_try_advisory_lock(hashtext(:host), (CAST(:free AS int[]))[place + 1])
        FROM tried WHERE NOT is_ours AND place < cardinality(CAST(:free AS int[]))
    )
    SELECT (SELECT (CAST(:free AS int[]))[place] FROM tried WHERE is_ours) AS slot,
           (SELECT extract(epoch FROM next_turn_at - now()) FROM hosts WHERE host = :host) AS wait_s
""")
_FREE_SLOT = text("SELECT pg_advisory_unlock(hashtext(:host), CAST(:slot AS int))")
_TAKE_TURN = text("""
    INSERT INTO hosts VALUES (:host, now() + make_interval(secs => :seconds))
    ON CONFLICT (host) DO UPDATE SET next_turn_at = excluded.next_turn_at WHERE hosts.next_turn_at <= now()
    RETURNING host
""")
_PAUSE = text("""
    INSERT INTO hosts VALUES (:host, now() + make_interval(secs => :seconds))
    ON CONFLICT (host) DO UPDATE SET next_turn_at = greatest(hosts.next_turn_at, excluded.next_turn_at)
""")


class PostgresHostSlots:
    """Called from one thread only."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._connection: Connection | None = None
        self._held: dict[object, tuple[str, int]] = {}

    def enter(self, ticket: object, host: str, slots: int, delay_s: float) -> float:
        try:
            return self._enter(ticket, host, slots, delay_s)
        except OUTAGES:  # the connection is not the pool's, so nobody has noticed a restart before
            self.close()
            return self._enter(ticket, host, slots, delay_s)

    def leave(self, ticket: object) -> None:
        if ticket in self._held:
            host, slot = self._held.pop(ticket)
            with suppress(*OUTAGES):  # the lock went with the connection
                self._db().execute(_FREE_SLOT, {"host": host, "slot": slot})

    def pause(self, host: str, seconds: float) -> None:
        with self._database.connect() as db:
            db.execute(_PAUSE, {"host": host, "seconds": float(seconds)})

    def close(self) -> None:
        connection, self._connection = self._connection, None
        self._held.clear()
        if connection:
            connection.invalidate()
            connection.close()

    def _enter(self, ticket: object, host: str, slots: int, delay_s: float) -> float:
        db = self._db()
        # A session can take its own lock twice, so ours are left out.
        free = [slot for slot in range(slots) if (host, slot) not in self._held.values()]
        slot, wait_s = db.execute(_TAKE_SLOT, {"host": host, "free": free}).one()
        if slot is not None:
            self._held[ticket] = host, slot
            is_due = wait_s is None or wait_s <= 0
            if is_due and (not delay_s or db.scalar(_TAKE_TURN, {"host": host, "seconds": float(delay_s)})):
                return 0
            self.leave(ticket)
        return max(float(wait_s or 0), _BUSY_RETRY_S)

    def _db(self) -> Connection:
        if self._connection is None or self._connection.invalidated:
            self.close()
            self._connection = self._database.connect()
        return self._connection
