"""A remote scorer's answers."""

from collections.abc import Mapping, Sequence

from sqlalchemy import Connection, select
from sqlalchemy.dialects.postgresql import insert

from store.rows import among
from store.tables import decisions


def load(db: Connection, keys: Sequence[str]) -> dict[str, float]:
    return dict(
        db.execute(select(decisions.c.key, decisions.c.chance).where(among(decisions.c.key, keys))).all()
    )


def save(db: Connection, chances: Mapping[str, float]) -> None:
    if rows := [{"key": key, "chance": chances[key]} for key in sorted(chances)]:
        db.execute(insert(decisions).values(rows).on_conflict_do_nothing())
