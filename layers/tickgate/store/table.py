"""Consistent reads, index hints, and the one way to write: a conditional commit."""

from collections.abc import Collection, Iterable, Iterator
from datetime import datetime
from itertools import islice
from typing import Any, Generic, NamedTuple, TypeVar

from pynamodb.exceptions import PynamoDBException

from tickgate.base.clock import Clock
from tickgate.base.times import SECOND, epoch_ms, from_epoch_ms
from tickgate.base.tokens import new_token
from tickgate.errors import Unavailable
from tickgate.records import Draft, Key, Record, Run, Snapshot, Unreadable
from tickgate.store.codec import RawItem, decode, key_of, raw_key, version_of
from tickgate.store.failures import failing_closed, lost_race
from tickgate.store.item import Item, bound_to
from tickgate.store.writes import write

R = TypeVar("R", bound=Record)
T = TypeVar("T")

_LAST = "~"  # Sorts after every character of a name.
_LEAST_COUNTED_PAGE = 500
"""A page's limit applies before its filter, so a small one could take many requests."""
_MOST_PAGE_BYTES = 2_000_000
"""Unpacked. DynamoDB's 1 MB counts packed items, and may hold a thousand of 32 KB."""


class Page(NamedTuple, Generic[T]):
    items: list[T]
    next: str | None
    """Where to go on from. DynamoDB may cut a page short, even to nothing."""


class Store:
    """Every method raises `Unavailable` when the table gives no clear answer, and `Rejected`
    when it finds the request invalid.

    Reads ask the model's connection for one page at a time, because `Model.batch_get` and
    `Model.query` go on asking without a bound or a pause.
    """

    def __init__(self, table: str, clock: Clock) -> None:
        self._model, self._clock = bound_to(table), clock
        self._table = self._model._get_connection()

    @property
    def client(self) -> Any:
        """The botocore client, for those who meter it or inject faults."""
        return self._table.connection.client

    def get(self, kind: type[R], pk: str, name: str = "") -> R | None:
        return self.read([kind.key_for(pk, name)]).find(kind, pk, name)

    def read(self, keys: Iterable[Key], into: Snapshot | None = None) -> Snapshot:
        """Add to a snapshot whichever of these items it lacks."""
        snapshot = Snapshot() if into is None else into
        wanted = iter([key for key in dict.fromkeys(keys) if key not in snapshot])
        while batch := list(islice(wanted, 100)):
            found = {key_of(raw): decode(raw) for raw in self._batch_get(batch)}
            snapshot.update({key: found.get(key) for key in batch})
        return snapshot

    def _batch_get(self, keys: list[Key]) -> Iterator[RawItem]:
        pending: Any = list(map(raw_key, keys))
        name, fruitless = self._table.table_name, 0
        while pending:
            with failing_closed():
                reply = self._table.batch_get_item(pending, consistent_read=True)
            yield from reply["Responses"].get(name, [])
            left = reply.get("UnprocessedKeys", {}).get(name, {}).get("Keys", [])
            fruitless += len(left) == len(pending)
            if fruitless > 3:
                raise Unavailable("the table is throttling reads")
            if pending := left:
                self._clock.sleep(SECOND * 0.02 * 2**fruitless)

    def page(
        self,
        kind: type[R],
        pk: str,
        *,
        prefix: str = "",
        since: str = "",
        after: str | None = None,
        limit: int | None = None,
        backwards: bool = False,
    ) -> Page[R | Unreadable]:
        """Records of one kind in order of name. May show half of a transaction."""
        stem = f"{kind.KIND}#"
        low, high = stem + max(prefix, since), stem + prefix + _LAST
        if after is not None and not low <= stem + after <= high:
            return Page([], None)
        raws, last = self._query(
            pk,
            range_key_condition=Item.sk.between(low, high),
            consistent_read=True,
            exclusive_start_key=after and raw_key(Key(pk, stem + after)),
            limit=limit,
            scan_index_forward=not backwards,
        )
        items: list[Any] = []
        size_bytes = 0
        for raw in raws:
            if size_bytes > _MOST_PAGE_BYTES:
                return Page(items, items[-1].key.name)
            items.append(item := decode(raw))
            size_bytes += item.size_bytes if isinstance(item, Record) else 0
        return Page(items, last and key_of(last).name)

    def each(self, kind: type[R], pk: str, prefix: str = "") -> Iterator[R | Unreadable]:
        page = self.page(kind, pk, prefix=prefix)
        yield from page.items
        while page.next:
            page = self.page(kind, pk, prefix=prefix, after=page.next)
            yield from page.items

    def span(
        self, kinds: Collection[type[Record]], pk: str, limit: int
    ) -> Page[Record | Unreadable]:
        """The records of these kinds among `limit` items from the first kind's on, in one request.

        `next` is the sort key that it reached, if more may follow.
        """
        stems = tuple(sorted(f"{kind.KIND}#" for kind in kinds))
        between = Item.sk.between(stems[0], stems[-1] + _LAST)
        raws, last = self._query(pk, range_key_condition=between, consistent_read=True, limit=limit)
        found = [decode(raw) for raw in raws if key_of(raw).sk.startswith(stems)]
        return Page(found, last and key_of(last).sk)

    def versions(self, pk: str, after: str | None, limit: int) -> Page[tuple[Key, str | None]]:
        """Every item of a partition, whatever it is."""
        start = after and raw_key(Key(pk, after))
        raws, last = self._query(pk, consistent_read=True, exclusive_start_key=start, limit=limit)
        items = [(key_of(raw), version_of(raw)) for raw in raws]
        return Page(items, last and key_of(last).sk)

    def agenda(
        self,
        agenda: str,
        *,
        since: datetime,
        until: datetime,
        after: str | None = None,
        limit: int | None = None,
        backwards: bool = False,
    ) -> Page[tuple[Key, datetime]]:
        start = None
        if after:
            ms, pk, sk = after.split(" ")
            if not (pk and sk and epoch_ms(since) <= int(ms) <= epoch_ms(until)):
                raise ValueError("the cursor is outside the range")
            start = raw_key(Key(pk, sk)) | {"agenda": {"S": agenda}, "agenda_ms": {"N": ms}}
        raws, last = self._query(
            agenda,
            index_name=Item.by_agenda.Meta.index_name,
            range_key_condition=Item.agenda_ms.between(epoch_ms(since), epoch_ms(until)),
            exclusive_start_key=start,
            limit=limit,
            scan_index_forward=not backwards,
        )
        items = [(key_of(raw), from_epoch_ms(int(raw["agenda_ms"]["N"]))) for raw in raws]
        return Page(items, last and " ".join((last["agenda_ms"]["N"], *key_of(last))))

    def due(self, agenda: str, pk: str, until: datetime, most_pages: int) -> list[Key]:
        """One partition's items on one list, earliest first, up to an instant. May lag.

        A page is 1 MB of the list, whoever's items it holds, and is billed as such.
        """
        pages = self._pages(
            agenda,
            index_name=Item.by_agenda.Meta.index_name,
            range_key_condition=Item.agenda_ms <= epoch_ms(until),
            filter_condition=Item.pk == pk,
        )
        return [key_of(raw) for page in islice(pages, most_pages) for raw in page["Items"]]

    def count_due(self, kind: type[Record], pk: str, since: str, at_most: int) -> int:
        """How many records, from this name on, are due some day or held by a pause.

        Exact up to `at_most`. Any greater answer means only that there are more.
        """
        stem, count = f"{kind.KIND}#", 0
        for page in self._pages(
            pk,
            range_key_condition=Item.sk.between(stem + since, stem + _LAST),
            filter_condition=Item.agenda.startswith("due#") | Item.agenda.startswith("held#"),
            consistent_read=True,
            select="COUNT",
            limit=max(at_most + 1, _LEAST_COUNTED_PAGE),
        ):
            if (count := count + page["Count"]) > at_most:
                break
        return count

    def history(
        self, history: str, since: str, until: str, *, limit: int, backwards: bool = True
    ) -> Page[Key]:
        """A trigger's runs whose ids lie between two others, both included. May lag."""
        if until < since:
            return Page([], None)
        raws, last = self._query(
            history,
            index_name=Item.by_history.Meta.index_name,
            range_key_condition=Item.sk.between(f"{Run.KIND}#{since}", f"{Run.KIND}#{until}"),
            limit=limit,
            scan_index_forward=not backwards,
        )
        return Page([key_of(raw) for raw in raws], last and key_of(last).name)

    def members(self, history: str) -> Iterator[Key]:
        """All that one list of that index holds, in no order. May lag."""
        for page in self._pages(history, index_name=Item.by_history.Meta.index_name):
            yield from map(key_of, page["Items"])

    def _query(self, hash_key: str, **options: Any) -> tuple[list[RawItem], Any]:
        page = next(self._pages(hash_key, **options))
        return page["Items"], page.get("LastEvaluatedKey")

    def _pages(self, hash_key: str, **options: Any) -> Iterator[dict[str, Any]]:
        """Each is asked for only when it is wanted."""
        while True:
            with failing_closed():
                page = self._table.query(hash_key, **options)
            yield page
            if not (last := page.get("LastEvaluatedKey")):
                return
            options["exclusive_start_key"] = last

    def commit(self, draft: Draft) -> bool:
        """False if another writer got there first, which is an answer and not an error."""
        if not draft:
            return True
        version = new_token()
        with failing_closed():
            try:
                write(self._model, draft, version)
            except PynamoDBException as error:
                if lost_race(error):
                    return False
                raise
        for record in draft.puts.values():
            record.version = version
        return True
