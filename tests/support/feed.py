"""Hosts one feed plugin through its C ABI, with no runtime between the test and the module."""

import collections
import ctypes as c
import json
import threading
import time
from pathlib import Path
from typing import Any, Callable, NamedTuple, Optional

from support.processes import DEADLINE_S, PLUGIN_DIR
from support.simulator import Simulator
from support.tools import skip_if_grpc_would_clash

INVALID_ARGUMENT, NOT_FOUND, PERMISSION_DENIED, FAILED_PRECONDITION = 3, 5, 7, 9
OUT_OF_RANGE, UNAVAILABLE, DATA_LOSS, UNAUTHENTICATED = 11, 14, 15, 16
TRANSIENT = (NOT_FOUND, UNAVAILABLE)


def _struct(**fields: Any) -> Any:
    return type("Struct", (c.Structure,), {"_fields_": list(fields.items())})


def _sized(kind: Any) -> Any:
    return kind(c.sizeof(kind))


def _same(kind: Any, names: str) -> dict[str, Any]:
    return dict.fromkeys(names.split(), kind)


_POINTER = c.c_void_p
_Str = _struct(data=_POINTER, size=c.c_size_t)
_Error = _struct(struct_size=c.c_uint32, code=c.c_int32, message=c.c_char * 4088)
_Write = c.CFUNCTYPE(None, _POINTER, _Str)
_Writer = _struct(context=_POINTER, write=_Write)
_Label = _struct(name=_Str, value=_Str)
_Metric = _struct(
    **_same(c.c_int32, "struct_size kind"),
    **_same(_Str, "name help"),
    labels=c.POINTER(_Label),
    label_count=c.c_size_t,
)
_Log = c.CFUNCTYPE(None, _POINTER, c.c_int32, _Str)
_Wake = c.CFUNCTYPE(None, _POINTER)
_Open = c.CFUNCTYPE(c.c_int32, _POINTER, c.POINTER(_Metric), c.POINTER(_POINTER), _POINTER)
_Record = c.CFUNCTYPE(None, _POINTER, c.c_double)
_Host = _struct(
    struct_size=c.c_uint32,
    context=_POINTER,
    base_dir=_Str,
    log=_Log,
    wake=_Wake,
    open_metric=_Open,
    record=_Record,
    snapshot=_POINTER,
)
_Execution = _struct(
    **_same(c.c_int32, "struct_size type order_state side time_in_force reject_reason partition"),
    **_same(c.c_uint8, "post_only aggressor block_trade unsolicited"),
    **_same(_Str, "id order_id clord_id symbol account trade_id text"),
    **_same(c.c_int64, "price_scaled qty_scaled cum_qty_scaled leaves_qty_scaled avg_price_scaled"),
    **_same(c.c_int64, "last_price_scaled last_qty_scaled commission_scaled transact_ns create_ns"),
    native=_Str,
)
_Reject = _struct(
    **_same(c.c_int32, "struct_size reject_reason"),
    is_replace=c.c_uint8,
    **_same(_Str, "order_id clord_id text native"),
)
_Batch = _struct(
    struct_size=c.c_uint32,
    present=c.c_uint8,
    executions=c.POINTER(_Execution),
    **_same(c.c_size_t, "execution_count execution_stride"),
    rejects=c.POINTER(_Reject),
    **_same(c.c_size_t, "reject_count reject_stride"),
)
_Health = _struct(
    struct_size=c.c_uint32,
    healthy=c.c_uint8,
    **_same(c.c_int64, "silence_ns lag_records barrier_passed"),
    detail=_Str,
    troubled=c.POINTER(c.c_int32),
    troubled_count=c.c_size_t,
)
_Api = _struct(
    **_same(c.c_uint32, "struct_size flags"),
    create=c.CFUNCTYPE(c.c_int32, _Str, _POINTER, _POINTER, _POINTER),
    destroy=c.CFUNCTYPE(None, _POINTER),
    start=c.CFUNCTYPE(c.c_int32, _POINTER, _Str, _POINTER),
    stop=c.CFUNCTYPE(None, _POINTER),
    poll=c.CFUNCTYPE(c.c_int32, _POINTER, c.c_int64, _POINTER, _POINTER),
    token=c.CFUNCTYPE(None, _POINTER, _Writer),
    health=c.CFUNCTYPE(c.c_int32, _POINTER, c.c_int64, _POINTER),
    request_barrier=c.CFUNCTYPE(None, _POINTER, c.c_uint64),
    schema=_POINTER,
    failed_records=c.CFUNCTYPE(None, _POINTER, _Writer),
)
_Plugin = _struct(
    **_same(c.c_uint32, "struct_size abi kind"),
    **_same(c.c_char_p, "name version example_config"),
    api=c.POINTER(_Api),
)


def _str(data: bytes) -> Any:
    return _Str(c.cast(data, _POINTER), len(data))


def _bytes(text: Any) -> bytes:
    return c.string_at(text.data, text.size) if text.size else b""


def _copy(view: Any) -> dict[str, Any]:
    copy = {name: getattr(view, name) for name, _ in view._fields_}
    for name, value in copy.items():
        if isinstance(value, _Str):
            copy[name] = _bytes(value) if name == "native" else _bytes(value).decode()
    return copy


class Failure(Exception):
    def __init__(self, code: int, message: str) -> None:
        super().__init__(f"[{code}] {message}")
        self.code = code


class Health(NamedTuple):
    healthy: bool
    silence_ns: int
    lag_records: int
    barrier_passed: int
    detail: str
    troubled_partitions: list[int]


def load_plugin(name: str) -> Any:
    if name == "dropcopy":
        skip_if_grpc_would_clash()
    entry = c.CDLL(str(PLUGIN_DIR / f"feed_{name}.so")).ackline_plugin_entry
    entry.restype = c.POINTER(_Plugin)
    return entry().contents


def feed_config(simulator: Simulator, name: str, **keys: Any) -> dict[str, Any]:
    config = simulator.config()
    return config["plugins"][f"feed_{name}"] | {"schema": config["schema"]} | keys


class Feed:
    """Gathers all that the feed delivers in `executions` and `rejects`."""

    def __init__(self, name: str, config: dict[str, Any], base_dir: Path = Path()) -> None:
        self.executions: list[dict[str, Any]] = []
        self.rejects: list[dict[str, Any]] = []
        self.empty_batches = 0
        self.metrics: dict[str, float] = collections.defaultdict(float)
        self.woken = threading.Event()
        self._series: list[str] = []
        self._base_dir = bytes(base_dir)
        self._host = _Host(
            c.sizeof(_Host),
            None,
            _str(self._base_dir),
            _Log(lambda _, level, text: print(f"feed_{name}:", _bytes(text).decode())),
            _Wake(lambda _: self.woken.set()),
            _Open(self._open_metric),
            _Record(self._record),
        )
        self._api = load_plugin(name).api.contents
        self._feed = _POINTER()
        text = json.dumps(config).encode()
        self._call(self._api.create, _str(text), c.byref(self._host), c.byref(self._feed))

    def _open_metric(self, _context: Any, desc: Any, handle: Any, _error: Any) -> int:
        labels = desc[0].labels[: desc[0].label_count]
        parts = [desc[0].name] + [label.value for label in labels]
        self._series.append(" ".join(_bytes(part).decode() for part in parts))
        handle[0] = len(self._series)
        return 0

    def _record(self, handle: int, value: float) -> None:
        self.metrics[self._series[handle - 1]] += value

    @staticmethod
    def _call(function: Any, *arguments: Any) -> None:
        error = _sized(_Error)
        if code := function(*arguments, c.byref(error)):
            raise Failure(code, error.message.decode())

    def _written(self, function: Any) -> bytes:
        pieces: list[bytes] = []
        function(self._feed, _Writer(None, _Write(lambda _, piece: pieces.append(_bytes(piece)))))
        return b"".join(pieces)

    def start(self, token: bytes = b"") -> "Feed":
        self._call(self._api.start, self._feed, _str(token))
        return self

    def stop(self) -> None:
        self._api.stop(self._feed)

    def resume(self) -> None:
        """Starts again from its own token, as a supervisor would, until that works."""
        give_up = time.monotonic() + DEADLINE_S
        while True:
            self.stop()
            try:
                self.start(self.token())
                return
            except Failure as failure:
                if failure.code not in TRANSIENT or time.monotonic() > give_up:
                    raise
            time.sleep(0.1)

    def token(self) -> bytes:
        return self._written(self._api.token)

    def failed_records(self) -> bytes:
        return self._written(self._api.failed_records)

    def request_barrier(self, number: int) -> None:
        self._api.request_barrier(self._feed, number)

    def health(self, now_ns: Optional[int] = None) -> Health:
        out = _sized(_Health)
        assert self._api.health(self._feed, now_ns or time.monotonic_ns(), c.byref(out)) == 0
        numbers = (out.silence_ns, out.lag_records, out.barrier_passed)
        troubled = out.troubled[: out.troubled_count]
        return Health(bool(out.healthy), *numbers, _bytes(out.detail).decode(), troubled)

    def poll(self) -> bool:
        batch = _sized(_Batch)
        self._call(self._api.poll, self._feed, time.monotonic_ns(), c.byref(batch))
        self.executions += map(_copy, batch.executions[: batch.execution_count])
        self.rejects += map(_copy, batch.rejects[: batch.reject_count])
        self.empty_batches += batch.present and not batch.execution_count + batch.reject_count
        return bool(batch.present)

    def poll_until(self, condition: Callable[[], Any], retry: bool = False) -> None:
        """With `retry`, it resumes after a transient failure."""
        give_up = time.monotonic() + DEADLINE_S
        while not condition():
            if time.monotonic() > give_up:
                raise TimeoutError(f"{len(self.executions)} executions; {self.health()}")
            self.woken.clear()
            try:
                if not self.poll():
                    self.woken.wait(0.05)
            except Failure as failure:
                if not retry or failure.code not in TRANSIENT:
                    raise
                self.resume()

    def poll_until_failure(self, retry: bool = False) -> Failure:
        try:
            self.poll_until(lambda: False, retry)
        except Failure as failure:
            return failure
        raise AssertionError("unreachable")

    def catch_up(self, reports: list[dict[str, Any]], retry: bool = False) -> None:
        """Polls until it has as much as these reports of the simulator's, and checks it."""
        self.poll_until(lambda: len(self.executions) + len(self.rejects) >= len(reports), retry)
        fills = [each for each in reports if each["type"] != "cancel_reject"]
        assert by_symbol(self.executions, "id") == by_symbol(fills, "execution_id")
        assert len(self.rejects) == len(reports) - len(fills)

    def __enter__(self) -> "Feed":
        return self

    def __exit__(self, *_: object) -> None:
        self._api.destroy(self._feed)


def by_symbol(executions: list[dict[str, Any]], key: str) -> dict[str, list[Any]]:
    values = collections.defaultdict(list)
    for execution in executions:
        values[execution["symbol"]].append(execution[key])
    return values
