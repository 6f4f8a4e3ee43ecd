"""Consistent reads, index hints, and the one way to write: a conditional commit."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from itertools import islice
from typing import Any, Generic, NamedTuple, TypeVar

from pynamodb.exceptions import PutError, PynamoDBException, TransactWriteError
from pynamodb.expressions.condition import Condition
from pynamodb.expressions.update import Action
from pynamodb.transactions import TransactWrite

from tickgate.clock import Clock
from tickgate.errors import Unavailable, cause_of
from tickgate.records import Draft, Key, Record, Run, Snapshot, Unreadable
from tickgate.records.draft import ANY_VERSION
from tickgate.store.codec import RawItem, decode, encode, key_of
from tickgate.store.item import FORMAT, Item
from tickgate.store.wire import pass_items_through
from tickgate.times import SECOND, epoch_ms, from_epoch_ms
from tickgate.tokens import new_token

R = TypeVar("R", bound=Record)
T = TypeVar("T")

_LAST = "~"  # Sorts after every character of a name.
_LOST = {"ConditionalCheckFailed", "TransactionConflict"}


class Page(NamedTuple, Generic[T]):
    items: list[T]
    next: str | None
    """Where to go on from. DynamoDB may cut a page short, even to nothing."""


class Store:
    """Every method raises `Unavailable` when the table gives no clear answer."""

    def __init__(self, table: str, clock: Clock) -> None:
        class Bound(Item):
            class Meta(Item.Meta):
                table_name = table
                # A call must give up well inside a lease. The defaults allow two minutes.
                connect_timeout_seconds = 1
                read_timeout_seconds = 2
                max_retry_attempts = 2

        self._model = Bound
        self._table = Bound._get_connection()
        self._clock = clock
        pass_items_through(self.client)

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
        name = self._table.table_name
        pending: Any = [{"pk": {"S": key.pk}, "sk": {"S": key.sk}} for key in keys]
        fruitless = 0
        while pending:
            with _failing_closed():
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
            exclusive_start_key=after and {"pk": {"S": pk}, "sk": {"S": stem + after}},
            limit=limit,
            scan_index_forward=not backwards,
        )
        items: list[Any] = [decode(raw) for raw in raws]
        return Page(items, last and key_of(last).name)

    def each(self, kind: type[R], pk: str, prefix: str = "") -> Iterator[R | Unreadable]:
        page = self.page(kind, pk, prefix=prefix)
        yield from page.items
        while page.next:
            page = self.page(kind, pk, prefix=prefix, after=page.next)
            yield from page.items

    def versions(self, pk: str, after: str | None, limit: int) -> Page[tuple[Key, str | None]]:
        """Every item of a partition, whatever it is."""
        start = after and {"pk": {"S": pk}, "sk": {"S": after}}
        raws, last = self._query(pk, consistent_read=True, exclusive_start_key=start, limit=limit)
        items = [(key_of(raw), raw.get("version", {}).get("S")) for raw in raws]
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
            start = {
                "agenda": {"S": agenda},
                "agenda_ms": {"N": ms},
                "pk": {"S": pk},
                "sk": {"S": sk},
            }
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

    def _query(self, hash_key: str, **options: Any) -> tuple[list[RawItem], Any]:
        with _failing_closed():
            reply = self._table.query(hash_key, **options)
        return reply["Items"], reply.get("LastEvaluatedKey")

    def commit(self, draft: Draft) -> bool:
        """False if another writer got there first, which is an answer and not an error."""
        version = new_token()
        with _failing_closed():
            if len(draft) == len(draft.puts) == 1:
                won = self._put(*draft.puts.values(), version=version)
            else:
                won = not draft or self._transact(draft, version)
        if won:
            for record in draft.puts.values():
                record.version = version
        return won

    def _put(self, record: Record, *, version: str) -> bool:
        # The SDK resends a write whose reply was lost, and it must not lose to itself.
        resent = Item.version == version
        try:
            encode(record, version, self._model).save(_unchanged(record.version) | resent)
        except PutError as error:
            # Not by PynamoDB's `cause_response_code`, which raises AttributeError for a timeout.
            if cause_of(error.cause).removesuffix("Exception") in _LOST:
                return False
            raise
        return True

    def _transact(self, draft: Draft, version: str) -> bool:
        """A resend is harmless here: botocore gives both sends one request token."""
        model = self._model
        try:
            with TransactWrite(connection=self._table.connection) as transaction:
                for key, read in draft.checks.items():
                    transaction.condition_check(model, *key, condition=_unchanged(read))
                for key, read in draft.deletes.items():
                    transaction.delete(model(*key), _guard(read))
                for record in draft.puts.values():
                    transaction.save(encode(record, version, model), _guard(record.version))
                for key, tally in draft.tallies.items():
                    actions: list[Action] = [Item.tally.add(tally.by), Item.format.set(FORMAT)]
                    transaction.update(model(*key), actions, _within(*tally))
        except TransactWriteError as error:
            # Throttling also comes as a cancellation, and is no lost race.
            codes = {reason.code for reason in error.cancellation_reasons if reason}
            if codes and codes <= _LOST:
                return False
            raise
        return True


def _unchanged(version: str | None) -> Condition:
    return Item.version.does_not_exist() if version is None else Item.version == version


def _guard(version: str | None) -> Condition | None:
    return None if version == ANY_VERSION else _unchanged(version)


def _within(by: int, at_most: int | None) -> Condition | None:
    if at_most is None:
        return None
    room = Item.tally <= at_most - by
    return room | Item.tally.does_not_exist() if by <= at_most else room


@contextmanager
def _failing_closed() -> Iterator[None]:
    try:
        yield
    except PynamoDBException as error:
        raise Unavailable(f"the table did not answer ({cause_of(error.cause)})") from error
