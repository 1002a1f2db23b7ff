"""Gives a set of samples the states that really arise."""

from dataclasses import replace

from ..context import Context
from ..network import Network, SampleSet, Step
from . import RolloutInputs


def with_real_states(context: Context, network: Network, samples: SampleSet) -> SampleSet:
    if not (samples.state and samples.files):
        return samples
    done = context.run(RolloutInputs(replace(network, precision="fp32"), samples, context.recipe.checks.horizon))
    return replace(samples, steps=tuple(Step(done.files[name], origin) for name, origin in done.result.items()))
