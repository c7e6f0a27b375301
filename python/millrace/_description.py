"""What a compiled stream says about its inputs, outputs and handlers."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

# MrSamples of common/instance.h, by the dtype that each stands for.
OWN, U8, S8, S16, S32, F32, F64 = range(7)
_NARROW = {"u1": U8, "i1": S8, "i2": S16}
_SAMPLES = {
    "boolean": {"i4": OWN, "?": U8, "u1": U8},
    "bit": {"i4": OWN, "?": U8, "u1": U8},
    "int": {"i4": OWN, "?": U8, **_NARROW},
    "long": {"i8": OWN, "?": U8, "i4": S32, **_NARROW},
    "float": {"f4": OWN, **_NARROW},
    "double": {"f8": OWN, "f4": F32, **_NARROW},
    "complex": {"c8": OWN, **_NARROW},
    "dcomplex": {"c16": OWN, "c8": F32, **_NARROW},
}
# Outside a struct, these take one byte in a result.
_SMALL = {"boolean": "?", "bit": "u1"}


@dataclass(frozen=True)
class Port:
    """An input or an output of a stream."""

    name: str
    """The path of a FileReader or FileWriter, or "-" for the stream's own."""
    type: str
    """The items' type as the source spells it, such as "float" or "int[4]"."""
    element: str
    """That type without its bounds; "struct" for any struct."""
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    """Of one item: () unless it is an array."""
    startup: int | None
    per_iteration: int | None
    """n iterations move startup + n * per_iteration items. Both are None under dynamic rates."""

    @cached_property
    def _samples(self) -> dict[np.dtype[Any], int]:
        """The dtypes that the library reads and writes as they are."""
        if self.element == "struct":
            return {self.dtype: OWN}
        return {np.dtype(name): samples for name, samples in _SAMPLES[self.element].items()}

    @cached_property
    def _own_form(self) -> tuple[int, int]:
        """The bytes and the samples of an item in a new result."""
        return self.dtype.itemsize * math.prod(self.shape), self._samples[self.dtype]

    @cached_property
    def _last_layout(self) -> list[tuple[Any, Any]]:
        """A cell for one key and its value, which any thread may replace."""
        return [(None, None)]

    @cached_property
    def _title(self) -> str:
        return f"the {self.type} tape" + ("" if self.name == "-" else f" of '{self.name}'")


@dataclass(frozen=True)
class Parameter:
    name: str
    type: str
    """As the source spells it, such as "float" or "int[]"."""


@dataclass(frozen=True)
class Handler:
    """A handler of one filter, which `Stream.send` calls as "FILTER.NAME"."""

    filter: str
    """The filter's path in the graph."""
    name: str
    parameters: tuple[Parameter, ...]
    is_callable: bool
    """False if it takes anything but numbers and one last array."""


def _stored_dtype(item: dict[str, Any]) -> np.dtype[Any]:
    """Of the elements of an item or a field, as a struct holds them."""
    if item["element"] != "struct":
        return np.dtype(next(iter(_SAMPLES[item["element"]])))
    return np.dtype(
        [(f["name"], _stored_dtype(f["type"]), tuple(f["type"]["shape"])) for f in item["fields"]]
    )


def read_port(port: dict[str, Any]) -> Port:
    item = port["type"]
    dtype = np.dtype(_SMALL.get(item["element"], _stored_dtype(item)))
    rates = port["startup"], port["per_iteration"]
    return Port(port["name"], item["name"], item["element"], dtype, tuple(item["shape"]), *rates)


def read_handler(handler: dict[str, Any]) -> Handler:
    parameters = tuple(Parameter(p["name"], p["type"]) for p in handler["parameters"])
    return Handler(handler["filter"], handler["name"], parameters, handler["is_callable"])
