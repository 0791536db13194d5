"""Runs operations for every interface: checks the caller and the parameters, then calls them."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from itertools import groupby
from typing import Any, NamedTuple

from msgspec import Raw, json
from twisted.internet.defer import CancelledError, Deferred

from bantou_tx.agents import directory
from bantou_tx.agents.host import Host
from bantou_tx.errors import Forbidden, Invalid, OverLimit, Refusal, did_you_mean
from bantou_tx.operations.declare import OPERATOR, Caller, Operation, Params
from bantou_tx.operations.parameters import Parameters
from bantou_tx.store import Store, Transaction, idempotency
from bantou_tx.store.transaction import PartlyWritten
from bantou_tx.web.errors import as_refusal
from bantou_tx.web.limits import MOST_BATCH_REPLY_BYTES

Outcome = Raw | Refusal
"""A result is already JSON, so that a large one is encoded on the store's thread."""


class UnknownOperation(Refusal):
    reason = "unknown_method"


class Repeatable(Params):
    """What every rule that writes takes besides its own parameters."""

    idempotency_key: idempotency.Key | None = None


class _Step(NamedTuple):
    place: int
    """In its batch."""
    operation: Operation
    params: Params
    key: str | None


_repeatable = Parameters(Repeatable)


class Dispatcher:
    """Serves these operations, giving each the parts of the daemon that it names by type."""

    def __init__(
        self,
        operations: dict[str, Operation],
        store: Store,
        host: Host,
        *parts: object,
        mask: Callable[[bytes], bytes] = bytes,
    ) -> None:
        self.operations = operations
        self.store = store
        self.host = host
        self._mask = mask
        self.parts = {kind: part for part in (store, host, *parts) for kind in type(part).__mro__}
        self._parameters = cache(Parameters)

    async def call(self, caller: Caller, name: str, params: Raw | bytes = b"{}") -> Raw:
        """Raises nothing but a Refusal, unless it is cancelled."""
        (outcome,) = await self.batch(caller, [(name, params)])
        if isinstance(outcome, Refusal):
            raise outcome
        return outcome

    def batch(
        self, caller: Caller, calls: Sequence[tuple[str, Raw | bytes]]
    ) -> Deferred[list[Outcome]]:
        """Runs the calls in order, and each succeeds or fails alone.

        Cancelling it ends a coroutine that only reads, such as a long poll. All else runs on.
        """
        outcomes: list[Any] = [None] * len(calls)
        steps = []
        for place, (name, params) in enumerate(calls):
            try:
                steps.append(self._prepare(caller, place, name, params))
            except Exception as error:
                outcomes[place] = as_refusal(error)
        return _Batch(self, caller, outcomes).start(steps)

    def _prepare(self, caller: Caller, place: int, name: str, raw: Raw | bytes) -> _Step:
        if name not in self.operations:
            hint = did_you_mean(name, self.operations)
            raise UnknownOperation(f"Unknown method: {name[:200]}{hint}")
        operation = self.operations[name]
        if caller.agent is not None and operation.callers == OPERATOR:
            raise Forbidden(f"{name} is for the operator, not an agent: send a message to human")
        raw = raw if caller.agent is None else self._mask(bytes(raw))
        params = self._parameters(operation.params).decode(raw)
        takes_key = operation.is_rule and not operation.reads
        key = _repeatable.decode(raw).idempotency_key if takes_key else None
        return _Step(place, operation, params, key)


class _Batch:
    """The calls of one request, while they run."""

    def __init__(self, dispatcher: Dispatcher, caller: Caller, outcomes: list[Outcome]) -> None:
        self._store, self._host, self._parts = dispatcher.store, dispatcher.host, dispatcher.parts
        self._caller = caller
        self._outcomes = outcomes
        self._room = MOST_BATCH_REPLY_BYTES
        self._hung_up = False
        self._poll: Deferred[Any] | None = None

    def start(self, steps: list[_Step]) -> Deferred[list[Outcome]]:
        answer: Deferred[list[Outcome]] = Deferred(self._hang_up)
        Deferred.fromCoroutine(self._run(steps, answer))
        return answer

    def _hang_up(self, answer: Deferred[list[Outcome]]) -> None:
        self._hung_up = True
        if self._poll:
            self._poll.cancel()

    async def _run(self, steps: list[_Step], answer: Deferred[list[Outcome]]) -> None:
        for group in _groups(steps):
            admitted = [
                each for each in group if not each.operation.first or await self._admits(each)
            ]
            if admitted:
                await self._run_group(admitted)
        if not self._hung_up:
            answer.callback(self._outcomes)

    async def _admits(self, step: _Step) -> bool:
        assert step.operation.first
        try:
            parts = (self._parts[kind] for kind in step.operation.first_needs)
            await step.operation.first(*parts, self._caller, step.params)
        except Exception as error:
            self._outcomes[step.place] = as_refusal(error)
            return False
        return True

    async def _run_group(self, group: list[_Step]) -> None:
        outcomes: Sequence[Outcome]
        try:
            if group[0].operation.is_rule:
                outcomes = await self._run_rules(group)
            else:
                outcomes = [await self._run_coroutine(group[0])]
        except Exception as error:
            if len(group) > 1:
                # A bug or the store undid the whole job. Alone, only the calls at fault fail.
                for step in group:
                    await self._run_group([step])
                return
            outcomes = [as_refusal(error)]
        for step, outcome in zip(group, outcomes, strict=True):
            self._outcomes[step.place] = outcome
            self._room -= _size(outcome)

    def _run_rules(self, steps: list[_Step]) -> Deferred[list[Outcome]]:
        store = self._store
        run = store.read if all(step.operation.reads for step in steps) else store.write
        return run(_apply_all, self._host, self._caller, steps, self._room)

    async def _run_coroutine(self, step: _Step) -> Raw:
        _require_room(self._room)
        if self._caller.agent is not None:
            await self._store.read(_act_as, self._host, self._caller.agent)
        if self._hung_up and step.operation.reads:
            raise CancelledError
        parts = (self._parts[kind] for kind in step.operation.needs)
        work = Deferred.fromCoroutine(step.operation.handler(*parts, self._caller, step.params))
        self._poll = work if step.operation.reads else None
        return Raw(json.encode(await work))


def _groups(steps: list[_Step]) -> list[list[_Step]]:
    """Consecutive rules make one job for the store, and so one commit. A coroutine runs alone."""
    grouped = groupby(steps, lambda step: -1 if step.operation.is_rule else step.place)
    return [list(group) for _, group in grouped]


def _apply_all(
    tx: Transaction, host: Host, caller: Caller, steps: list[_Step], room: int
) -> list[Outcome]:
    if caller.agent is not None:
        _act_as(tx, host, caller.agent)
    if len(steps) == 1:
        # The store has made it an attempt already.
        return [_apply(tx, caller, steps[0], room)]
    try:
        return tx.attempt(_apply_each, tx, tx.attempt_without_savepoint, caller, steps, room)
    except PartlyWritten:
        return _apply_each(tx, tx.attempt, caller, steps, room)


def _apply_each(
    tx: Transaction, guarded: Callable[..., Raw], caller: Caller, steps: list[_Step], room: int
) -> list[Outcome]:
    outcomes: list[Outcome] = []
    for step in steps:
        try:
            outcomes.append(guarded(_apply, tx, caller, step, room))
            room -= _size(outcomes[-1])
        except Refusal as refusal:
            outcomes.append(refusal)
    return outcomes


def _apply(tx: Transaction, caller: Caller, step: _Step, room: int) -> Raw:
    _require_room(room)
    operation = step.operation
    try:
        if step.key is None:
            result = operation.handler(tx, caller, step.params)
        else:
            scope = f"{operation.name} {caller.agent or ''}"
            rule = partial(operation.handler, tx, caller, step.params)
            result = idempotency.once(tx, scope, step.key, rule)
    except OverflowError as error:
        raise Invalid("a number is too large: the limit is 2^63 - 1") from error
    return Raw(json.encode(result))


def _act_as(tx: Transaction, host: Host, agent: str) -> None:
    """A credential is signed and not stored, so it stays valid after its agent is removed."""
    entry = directory.get(tx, agent)
    if entry is None:
        raise Forbidden(f'this URL belongs to "{agent}", which is no longer an agent')
    host.require_own(tx, entry)
    tx.turn = entry.turn


def _require_room(room: int) -> None:
    if room <= 0:
        raise OverLimit(
            f"not run: the batch's results have passed the limit of {MOST_BATCH_REPLY_BYTES >> 20}"
            " MiB; send this call again"
        )


def _size(outcome: Outcome) -> int:
    return len(outcome) if isinstance(outcome, Raw) else 0
