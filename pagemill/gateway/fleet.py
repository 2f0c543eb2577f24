"""Starts or attaches to the replicas, watches them, and brings them back."""

import asyncio
import logging
import time
from collections import defaultdict
from contextlib import AsyncExitStack, suppress
from typing import TYPE_CHECKING

from pagemill.errors import PagemillError, ServerError
from pagemill.gateway.child import Child, cause_in
from pagemill.gateway.engines.settings import Server
from pagemill.gateway.greeting import Greeter
from pagemill.gateway.makes import Make
from pagemill.gateway.replica import Replica
from pagemill.gateway.slots import Slots
from pagemill.gateway.state import GatewayFolder
from pagemill.gateway.types import ServerInfo
from pagemill.gateway.upstream import Kind, Sessions, Upstream, without_secrets

if TYPE_CHECKING:
    from pagemill.gateway.engines.plan import Launch

_log = logging.getLogger("pagemill")
_ASSUMED_CONTEXT_TOKENS = 32_768
_FIRST_CONTACT_S = 20  # for a `url` that has never answered, unless `down_timeout_s` is given
_STRAGGLER_S = 2
_FAILED_LOADS = 3
_HEALTH_EVERY_S = 2
_SILENT_CHECKS = 3
_FREEING_S = 5  # The driver frees a dead process's memory a little later.
_DYING_S = 1  # A server whose engine has died still listens for a moment.


async def _free_share(launch: "Launch", replica: int, loaded: list[int]) -> float:
    from pagemill.gateway.engines.memory import memory_share

    for _ in range(_FREEING_S):
        with suppress(ServerError):
            return await asyncio.to_thread(memory_share, launch, replica, loaded)
        await asyncio.sleep(1)
    return await asyncio.to_thread(memory_share, launch, replica, loaded)


class Fleet:
    def __init__(self, server: Server, launch: "Launch | None", folder: GatewayFolder, owner: str) -> None:
        self._name, self._launch, self._folder, self._owner = server.name, launch, folder, owner
        settings = self._settings = server.settings
        self.model = launch.model_name if launch else settings.served_name or settings.model
        count = launch.replicas if launch else len(settings.url or [])
        self.slots = Slots(count, launch.max_in_flight if launch else settings.max_in_flight)
        self.replicas = [Replica(index, self.slots, settings, self.model) for index in range(count)]
        self.manifest = dict(launch.manifest) if launch else {"engine": "url", "model": settings.model}
        self._greeter = Greeter(self.model, is_launched=launch is not None)
        self.ready = False  # It has served since it was last started.
        self._sessions = Sessions(settings)
        self._children: dict[int, Child] = {}
        self._gpu_locks: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._shares: dict[tuple[str, ...], float] = {}  # Replicas on the same GPUs get no more than the first did.
        self._given_up: dict[int, str] = {}
        self._keepers: list[asyncio.Task[None]] = []
        self._first_up_at: float | None = None

    @property
    def answered(self) -> int:
        return sum(replica.answered for replica in self.replicas)

    @property
    def make(self) -> Make:
        return self._greeter.make

    @property
    def knows_context(self) -> bool:
        return bool(self._settings.context_tokens or self._greeter.context_tokens)

    def info(self) -> ServerInfo:
        limits = [limit for limit in (self._settings.context_tokens, *self._greeter.context_tokens.values()) if limit]
        blanks = {"revision": self._settings.model_version, "flags": [], "version": None, "gpu": None}
        version = {"version": self.manifest.get("version") or self._greeter.version}
        sizes = {"max_in_flight": self.slots.limit, "replicas": len(self.replicas)}
        return ServerInfo(
            model=self.model,
            context_tokens=min(limits, default=_ASSUMED_CONTEXT_TOKENS),
            slots=self.slots.total,
            replicas=len(self.replicas),
            structured_output=self._settings.structured_output,
            manifest=blanks | {"simulated": None} | self.manifest | version | sizes,
        )

    def any_up(self) -> Replica | None:
        return next((replica for replica in self.replicas if replica.state == "up"), None)

    def start(self) -> None:
        self.slots.outage, self._first_up_at = None, None
        self._given_up.clear()
        self._shares.clear()
        keep = self._keep_child if self._launch else self._keep_url
        self._keepers = [asyncio.create_task(keep(replica)) for replica in self.replicas]

    def update(self) -> None:
        """Sets `ready` or the outage from where the replicas stand."""
        for keeper in self._keepers:
            if keeper.done():
                keeper.result()
        up = sum(replica.state == "up" for replica in self.replicas)
        if up and not (self.ready or self.slots.outage):
            self._first_up_at = self._first_up_at or time.monotonic()
            waited = time.monotonic() - self._first_up_at
            self.ready = up == len(self.replicas) or (not self._launch and waited > _STRAGGLER_S)
        hopeless = len(self._given_up) == len(self.replicas) or (self._given_up and self._launch and not self.ready)
        if hopeless and not self.slots.outage:
            self.fail(next(iter(self._given_up.values())))

    def fail(self, message: str) -> None:
        _log.error("%s", message)
        self.slots.outage = message
        self.slots.fail_waiting(message)

    async def stop(self) -> None:
        self.ready = False
        for keeper in self._keepers:
            keeper.cancel()
        await asyncio.gather(*self._keepers, return_exceptions=True)
        self._keepers = []
        for replica in self.replicas:
            replica.mark_down("it was stopped")
            replica.state, replica.pid = "stopped", None
        await asyncio.gather(*(child.stop(gently=True) for child in self._children.values()))
        self._children.clear()

    async def close(self) -> None:
        await self.stop()
        await self._sessions.close()

    def _admit(self, replica: Replica) -> None:
        self._given_up.pop(replica.index, None)
        if self.ready:
            self.slots.outage = None
        replica.mark_up()

    def _note_children(self) -> None:
        with suppress(OSError):  # Without the note, a sweep still finds them by their environment.
            self._folder.write("children", [stamp for child in self._children.values() for stamp in child.stamps])

    async def _keep_child(self, replica: Replica) -> None:
        failures = 0
        while True:
            replica.state = "starting"
            try:
                child = await self._load(replica)
            except PagemillError as error:
                failures += 1
                _log.error("%s", error)
                if failures >= _FAILED_LOADS or not self.ready:
                    self._given_up[replica.index] = str(error)
            else:
                failures = 0
                self._admit(replica)
                await self._watch(replica, child)
            replica.state = "down"
            if dead := self._children.get(replica.index):
                await dead.stop(gently=False)
            await asyncio.sleep(min(2**failures - 1, 60))
            replica.restarts += 1

    async def _load(self, replica: Replica) -> Child:
        """vLLM measures what is free while it loads, so two on one GPU would each count the other's weights."""
        launch = self._launch
        assert launch
        gpus = tuple(sorted(launch.gpus(replica.index)))
        async with AsyncExitStack() as held:
            for name in dict.fromkeys(gpus):
                await held.enter_async_context(self._gpu_locks[name])
            loaded = [other.index for other in self.replicas if other.state == "up"]
            share = await _free_share(launch, replica.index, loaded)
            return await self._start_child(replica, launch, min(share, self._shares.setdefault(gpus, share)))

    async def _start_child(self, replica: Replica, launch: "Launch", share: float) -> Child:
        settings, log = self._settings, self._folder.path / f"replica-{replica.index}.log"
        if share != launch.gpu_memory_share:
            _log.info("Replica %d takes %g of its GPU's memory, going by what is free.", replica.index, share)
        try:
            child = self._children[replica.index] = Child(launch, replica.index, share, self._owner, settings.key, log)
        except OSError as error:
            raise ServerError(f"The server `{self._name}` could not be started ({error}); check `command`.") from error
        self._note_children()
        replica.pid = child.pid
        replica.upstream = Upstream(self._sessions, settings, f"http://127.0.0.1:{child.port}/v1")
        began = time.monotonic()
        while await self._greeter.greet(replica):
            waited = time.monotonic() - began
            if (ending := child.ending()) or waited > settings.load_timeout_s:
                what = (
                    f"died while loading ({ending})" if ending else f"did not load in {waited:.0f} s (load_timeout_s)"
                )
                cause = cause_in(without_secrets(child.log_tail(), settings))[:600].rstrip(".")
                raise ServerError(f"The server `{self._name}` {what}: {cause}; see {log}.")
            await asyncio.sleep(min(0.03 + waited / 50, 1))
        await child.find_family()
        self._note_children()
        return child

    async def _keep_url(self, replica: Replica) -> None:
        settings = self._settings
        replica.upstream = Upstream(self._sessions, settings, (settings.url or [])[replica.index])
        replica.state = "starting"
        patience_s = settings.down_timeout_s if "down_timeout_s" in settings.model_fields_set else _FIRST_CONTACT_S
        while True:
            began = time.monotonic()
            while problem := await self._obstacle(replica):
                if (waited := time.monotonic() - began) > patience_s:
                    self._given_up.setdefault(
                        replica.index,
                        f"The server at {replica.upstream.url} has not answered for {waited:.0f} s ({problem}); "
                        "start it or correct `url`, then run the command again.",
                    )
                await asyncio.sleep(min(0.1 + waited / 20, 2))
            self._admit(replica)
            await self._watch(replica, None)
            await asyncio.sleep(_DYING_S)
            patience_s = settings.down_timeout_s

    async def _obstacle(self, replica: Replica) -> str | None:
        try:
            problem = await self._greeter.greet(replica)
        except ServerError as error:
            self._given_up[replica.index] = str(error)
            if not self.ready:  # A wrong key or name is a mistake in the project file, even on one URL of several.
                self.fail(str(error))
            return str(error)
        if not problem and replica.wedged and (await replica.probe()).kind is Kind.TIMED_OUT:
            return replica.cause
        return problem

    async def _watch(self, replica: Replica, child: Child | None) -> None:
        """Returns when it is down."""
        silent = 0
        while replica.state == "up":
            with suppress(TimeoutError):
                async with asyncio.timeout(_HEALTH_EVERY_S):
                    await replica.went_down.wait()
                return
            if child and (ending := child.ending()):
                replica.mark_down(f"its process ended ({ending})")
            elif replica.has_health:
                answered = replica.answered
                silent = 0 if await replica.check_health() or replica.answered > answered else silent + 1
                if silent >= _SILENT_CHECKS:
                    replica.mark_down("/health does not answer")
            if child:
                child.trim_log()
