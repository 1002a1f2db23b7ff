"""TensorRT's execution context by tensor name, on releases that count bindings and on those that name them."""

from typing import Any, Dict, Mapping, Sequence, Tuple

Shape = Tuple[int, ...]


class NamedExecution:
    def __init__(self, engine: Any, context: Any, profile: int) -> None:
        self.engine, self.context, self.profile = engine, context, profile

    def set_shape(self, name: str, shape: Sequence[int]) -> bool:
        return bool(self.context.set_input_shape(name, shape))

    def shape(self, name: str) -> Shape:
        return tuple(self.context.get_tensor_shape(name))

    def enqueue(self, addresses: Mapping[str, int], stream: int) -> bool:
        ready = all(self.context.set_tensor_address(name, address) for name, address in addresses.items())
        return ready and bool(self.context.execute_async_v3(stream))


class IndexedExecution(NamedExecution):
    """Up to TensorRT 8.6 each profile has its own copy of every binding, after those of the profile before."""

    def __init__(self, engine: Any, context: Any, profile: int) -> None:
        super().__init__(engine, context, profile)
        count = engine.num_bindings // engine.num_optimization_profiles
        self._index: Dict[str, int] = {engine.get_binding_name(n): profile * count + n for n in range(count)}

    def set_shape(self, name: str, shape: Sequence[int]) -> bool:
        return bool(self.context.set_binding_shape(self._index[name], shape))

    def shape(self, name: str) -> Shape:
        return tuple(self.context.get_binding_shape(self._index[name]))

    def enqueue(self, addresses: Mapping[str, int], stream: int) -> bool:
        bindings = [0] * self.engine.num_bindings
        for name, address in addresses.items():
            bindings[self._index[name]] = address
        return bool(self.context.execute_async_v2(bindings, stream))


def counts_bindings(engine: Any) -> bool:
    """Such a release also lets only one context at a time use a profile."""
    return hasattr(engine, "num_bindings")
