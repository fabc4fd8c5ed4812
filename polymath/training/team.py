"""Several processes on one run. The leader has the folder, the games and the optimiser."""

from collections.abc import Callable, Sequence
from typing import Any

from torch import distributed

from polymath.core.episode import Episode
from polymath.engine.model import Model
from polymath.engine.sampler import OnToken, Sample
from polymath.errors import PolymathError
from polymath.policies.local import LocalPolicy


def size() -> int:
    return distributed.get_world_size() if distributed.is_initialized() else 1


def share(task: str, parts: Sequence[tuple[Any, ...]], own: Callable[..., Any]) -> list[Any]:
    """One result a process. The leader gives its part to `own`, and each `Helper` to `task`."""
    if len(parts) == 1:
        return [own(*parts[0])]
    requests = [None, *((task, part) for part in parts[1:])]
    _exchange(distributed.scatter_object_list, [None], requests)
    first = own(*parts[0])
    results: list[Any] = [None] * len(parts)
    _exchange(distributed.gather_object, None, results)
    return [first, *results[1:]]


def _exchange(operation: Callable[..., object], *given: Any) -> None:
    try:
        operation(*given)
    except RuntimeError as error:
        raise PolymathError(
            "A helper process was lost. Its output has the cause; resume the run to go on."
        ) from error


def serve(helper: object) -> None:
    """Do the leader's requests until it has gone."""
    request: list[Any] = [None]
    while True:
        try:
            distributed.scatter_object_list(request, None, src=0)
        except RuntimeError:
            return
        task, part = request[0]
        result = getattr(helper, task)(*part)
        try:
            distributed.gather_object(result, None, dst=0)
        except RuntimeError:
            return


class TeamPolicy(LocalPolicy):
    """Deals tasks out among the processes. A group stays on one, which keeps its cache."""

    def __init__(self, name: str, model: Model, temperature: float, seed: str) -> None:
        super().__init__(name, model, temperature, seed)
        self._owners: dict[str, int] = {}
        seeds = [(temperature, f"{seed}/{rank}") for rank in range(size())]
        share("begin_sampling", seeds, lambda *_: None)

    def _sample(
        self,
        episodes: Sequence[Episode[Any]],
        prompts: Sequence[Sequence[int]],
        limits: Sequence[int],
        on_token: OnToken | None,
    ) -> list[Sample]:
        owners = [self._owners.setdefault(e.task.id, len(self._owners) % size()) for e in episodes]
        dealt = [[row for row, o in enumerate(owners) if o == rank] for rank in range(size())]
        parts = [([prompts[r] for r in rows], [limits[r] for r in rows]) for rows in dealt]
        samples = [iter(part) for part in share("sample", parts, self._sampler.sample)]
        return [next(samples[owner]) for owner in owners]
