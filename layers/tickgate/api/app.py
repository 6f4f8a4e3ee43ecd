"""From an API Gateway event to a route's handler, and back."""

import json
import re
from base64 import b64decode
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from itertools import count
from typing import Any

from aws_lambda_powertools.event_handler import APIGatewayHttpResolver, Response
from aws_lambda_powertools.utilities.data_classes import APIGatewayProxyEventV2
from pydantic import BaseModel
from pydantic_core import from_json

from tickgate.api.http.events import Request, event_of
from tickgate.api.http.problems import problem_of
from tickgate.api.http.routing import ROUTES, Route, T
from tickgate.api.operations.access import JOB, FixedKeys, Need, Principal, authenticate, authorize
from tickgate.api.operations.call import Call, LostRace, being_deleted
from tickgate.api.operations.refusing import validating

# Importing a resource's module declares its routes.
from tickgate.api.routes import (
    backfill,  # noqa: F401
    bulk,  # noqa: F401
    calendars,  # noqa: F401
    dashboard,  # noqa: F401
    enqueue,  # noqa: F401
    explain,  # noqa: F401
    holdings,  # noqa: F401
    jobs,  # noqa: F401
    keys,  # noqa: F401
    plans,  # noqa: F401
    runs,  # noqa: F401
    schedulers,  # noqa: F401
    service,  # noqa: F401
    shared_limits,  # noqa: F401
    tenants,  # noqa: F401
    triggers,  # noqa: F401
)
from tickgate.base.logs import log
from tickgate.base.tokens import new_token
from tickgate.base.validation import suggestion
from tickgate.client.nearby import PARENT_HEADER
from tickgate.engine.engine import Engine
from tickgate.errors import (
    BadRequest,
    Conflict,
    Invalid,
    MethodNotAllowed,
    NotFound,
    TickgateError,
    Unavailable,
)
from tickgate.records import Address, UnreadableError

MAX_BODY_BYTES = 4_000_000
TRIES = 12
CALLER = "caller"
NOBODY = Principal("", "viewer")


class Api:
    def __init__(self, engine: Engine, fixed_keys: FixedKeys) -> None:
        self._engine, self._keys, self._requests = engine, fixed_keys, count()
        self._resolver = APIGatewayHttpResolver()
        self._resolver.not_found(self._no_route)
        for route in ROUTES:
            rule = re.sub(r"\{(\w+)\}", r"<\1>", route.path).rstrip("/") + r"/?\Z"
            self._resolver.route(rule, route.method)(self._endpoint(route))

    def handle(self, event: Mapping[str, Any], context: Any = None) -> dict[str, Any]:
        return self._resolver.resolve(event, context)

    def answer_job(
        self, method: str, target: str, headers: dict[str, str], body: bytes | None
    ) -> tuple[int, bytes]:
        """A request from within the deployment, which has no key."""
        headers = {name.lower(): value for name, value in headers.items()}
        parent, _, incarnation = headers.get(PARENT_HEADER, "").partition(" ")
        who = replace(JOB, parent=parent or None, incarnation=incarnation or None)
        reply = self.handle(event_of(Request(method, target, headers, body or b"")) | {CALLER: who})
        return reply["statusCode"], (reply["body"] or "").encode()

    def _endpoint(self, route: Route) -> Callable[..., Response[Any]]:
        def endpoint(**path: str) -> Response[Any]:
            serve = partial(self._serve, route, path, self._resolver.current_event)
            return self._or_problem(serve)

        return endpoint

    def _or_problem(self, serve: Callable[[], Response[Any]]) -> Response[Any]:
        telemetry = self._engine.telemetry
        try:
            return serve()
        except UnreadableError as error:
            return _problem(Conflict(str(error), "unreadable"))
        except Unavailable as error:
            telemetry.fault("request.unavailable", "", error, "the caller can try again")
            return _problem(error)
        except TickgateError as error:
            return _problem(error)
        except Exception as error:
            telemetry.fault("request.failed", "", error, "this is a fault in Tickgate")
            return _problem(TickgateError("something went wrong, and the cause has been logged"))

    def _serve(
        self, route: Route, path: dict[str, str], event: APIGatewayProxyEventV2
    ) -> Response[Any]:
        engine = self._engine
        who = NOBODY if route.need is Need.NOTHING else self._caller(route, path, event)
        arguments = _bind(route, path, event)
        # Counted as well as random, so that runs made in one millisecond keep their order.
        request_id = f"{next(self._requests) % 0x1000:03x}{new_token(10)}"
        address = Address(path.get("scheduler", ""), path.get("tenant", ""))
        call = Call(engine, who, address, event.headers, request_id, engine.clock.now())
        for tried in engine.tries(TRIES):
            call = call.afresh() if tried else call
            try:
                with engine.telemetry.traced(address.pk):
                    _admit(route, call)
                    answer = route.handler(call, **arguments)
            except LostRace:
                continue
            if route.method != "GET":
                fields = {"method": route.method, "path": event.path, "key": who.id}
                log(engine.telemetry.logger, "request.done", **fields, **address._asdict())
            return _response(answer, call.status or route.statuses[0])
        raise Unavailable("others are changing the same items; try again", "contended")

    def _caller(
        self, route: Route, path: dict[str, str], event: APIGatewayProxyEventV2
    ) -> Principal:
        who = event.raw_event.get(CALLER)
        if not isinstance(who, Principal):  # As it never is in an event that came as JSON.
            who = authenticate(event.headers.get("authorization"), self._engine.store, self._keys)
        authorize(who, route.need, path.get("scheduler"), path.get("tenant"))
        return who

    def _no_route(self, _: Exception) -> Response[Any]:
        event = self._resolver.current_event
        patterns = ((route, re.sub(r"\{\w+\}", "[^/]+", route.path)) for route in ROUTES)
        methods = [route.method for route, path in patterns if re.fullmatch(path, event.path)]
        if event.http_method in methods:
            return _problem(
                Invalid(f"path: a name holds a forbidden character: {event.path!r:.300}")
            )
        if not methods:
            return _problem(NotFound(f"there is no route {event.path!r:.300}", "route_not_found"))
        response = _problem(MethodNotAllowed(f"expected {' or '.join(methods)}"))
        response.headers["Allow"] = ", ".join(methods)
        return response


def _bind(route: Route, path: dict[str, str], event: APIGatewayProxyEventV2) -> dict[str, Any]:
    query: dict[str, Any] = dict(event.query_string_parameters)
    accepted = [name for name in route.parameters if name != "body" and name not in path]
    for name in query:
        if name not in accepted and route.need is not Need.NOTHING:
            raise Invalid(f"unknown query parameter {name!r:.80}{suggestion(name, accepted)}")
    given = {name: value for name, value in query.items() if value} | path
    if "body" in route.parameters:
        given["body"] = _body(event)
    bound = {}
    for name, parameter in (route.scope | route.parameters).items():
        if name in given:
            with validating("" if name == "body" else name):
                bound[name] = parameter.adapter.validate_python(given[name])
        elif parameter.required:
            raise Invalid(f"{name}: required, but missing")
    return {name: value for name, value in bound.items() if name in route.parameters}


def _body(event: APIGatewayProxyEventV2) -> Any:
    """JSON whatever the content type says, since `curl -d` calls it a form."""
    raw = b64decode(event.body or "") if event.is_base64_encoded else (event.body or "").encode()
    if len(raw) > MAX_BODY_BYTES:
        raise Invalid(f"body: expected at most {MAX_BODY_BYTES} bytes, got {len(raw)}")
    try:
        return from_json(raw.decode("utf-8-sig").strip() or "{}", allow_inf_nan=False)
    except ValueError as error:
        raise BadRequest(f"body: expected JSON in UTF-8: {error}") from None


def _admit(route: Route, call: Call) -> None:
    """What must hold of the scheduler and the tenant before any handler below them runs."""
    if route.path.startswith(f"{T}/") and call.tenant.deleting and route.method != "GET":
        raise being_deleted(call.address)
    if route.durable and call.scheduler.transient:
        detail = "a transient scheduler has only one-shot timers; this needs a durable one"
        raise Invalid(detail, "needs_durable")


def _response(answer: object, status: int) -> Response[Any]:
    if isinstance(answer, Response):
        return answer
    headers = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}
    if answer is None:
        return Response(status, body="", headers=headers)
    if etag := getattr(answer, "etag", None):
        headers["ETag"] = f'"{etag}"'
    body = answer.model_dump_json() if isinstance(answer, BaseModel) else json.dumps(answer)
    return Response(status, "application/json", body, headers)


def _problem(error: TickgateError) -> Response[Any]:
    response = _response(problem_of(error), error.status)
    response.headers["Content-Type"] = "application/problem+json"
    if error.status == 401:
        response.headers["WWW-Authenticate"] = "Bearer"
    return response
