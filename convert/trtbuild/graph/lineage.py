"""Which tensor of the edited model stands for which of the exported one."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Lineage:
    inputs: dict[str, str]  # the exported model's name: the tensor that took its place
    values: dict[str, str]  # likewise for outputs and cuts, each before the recipe's `dtype` and `layout`
    converted: dict[str, str] = field(default_factory=dict)  # an output with those: the tensor that it is made of
    transposed: list[str] = field(default_factory=list)  # of `converted`
    padded: list[str] = field(default_factory=list)  # of `values`, which `fixed_nms` has made longer
    counts: dict[str, str] = field(default_factory=dict)  # each NMS result: the output that counts its rows
    unknown: list[str] = field(default_factory=list)  # outputs that the exported model has nothing for

    @property
    def replaceable(self) -> list[str]:
        """Those of `values` that the edited model computes, in the shape that they had."""
        return [name for name in self.values if name not in self.padded and name not in self.inputs]
