"""The recipe's `checks.samples` and `calibration.samples`: a path, or a bag with its topics."""

from typing import Annotated, Any

from pydantic import Field, PlainValidator, ValidationInfo, model_validator

from .fields import LocalPath, Model, existing, listed, one_or_list
from .topics import IN_ORDER, Topics

_TopicList = Annotated[list[Annotated[str, Field(min_length=1)]], Field(min_length=1), one_or_list(str)]


class BagSamples(Model):
    bag: LocalPath = Field(description="A ROS bag, or a folder of them.")
    topics: dict[str, _TopicList] = Field({}, description="By input: its topic, or one for each of its cameras.")
    tolerance_ms: float | None = Field(
        None, ge=0, le=60_000, description="Between the stamps of one sample. Default: a quarter of a frame's interval."
    )

    @model_validator(mode="before")
    @classmethod
    def _take_topics_in_order(cls, data: Any) -> Any:
        if isinstance(data, dict) and not isinstance(data.get("topics", {}), dict):
            return {**data, "topics": {IN_ORDER: listed(data["topics"])}}
        return data


def _path_or_bag(value: Any, info: ValidationInfo) -> str | BagSamples:
    """A union would report what is wrong for each of its forms."""
    if isinstance(value, str):
        return existing(value, info)
    if isinstance(value, dict | BagSamples):
        return BagSamples.model_validate(value, context=info.context)
    raise ValueError("expected a path, or {bag: PATH, topics: {INPUT: TOPIC}}")


SamplesField = Annotated[str | BagSamples, PlainValidator(_path_or_bag, json_schema_input_type=str | BagSamples)]


class WithSamples(Model):
    """A section in which a bag's keys may stand in the place of `samples`."""

    @model_validator(mode="before")
    @classmethod
    def _gather_bag(cls, data: Any) -> Any:
        if not isinstance(data, dict) or "bag" not in data or "samples" in data:
            return data
        of_bag = {key: value for key, value in data.items() if key in BagSamples.model_fields}
        return {**{key: value for key, value in data.items() if key not in of_bag}, "samples": of_bag}


def place_of(samples: str | BagSamples) -> str:
    return samples if isinstance(samples, str) else samples.bag


def topics_of(samples: str | BagSamples | None) -> Topics:
    return Topics(samples.topics, samples.tolerance_ms) if isinstance(samples, BagSamples) else Topics()
