"""Which of a bag's topics feed a model."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from ...board.base.errors import UsageError
from ...board.base.text import did_you_mean
from ...pictures.names import in_natural_order, inputs_named, words_of
from ...recipe.topics import IN_ORDER
from ..recording import Sensors, Warn
from .files import Bag
from .images import is_depth
from .storage import COMPRESSED_IMAGE, IMAGE, POINT_CLOUD, Topic, first_message, list_topics

_CLOUD_INPUT = {"points": 1}


def choose_topics(bag: Bag, sensors: Sensors, warn: Warn) -> tuple[Topic, ...]:
    """One for each of the model's sensors, in their order. A bag with just one camera gives that, even to a rig."""
    types = (POINT_CLOUD,) if sensors.takes_clouds else (IMAGE, COMPRESSED_IMAGE)
    views = _CLOUD_INPUT if sensors.takes_clouds else sensors.views
    fitting = [topic for topic in list_topics(bag) if topic.type in types]
    if not fitting:
        raise UsageError(
            f"the bag {bag.path} has no {'point clouds' if sensors.takes_clouds else 'pictures'}",
            _listed(list_topics(bag)),
            f"give a bag with messages of {' or '.join(types)}",
        )
    if sensors.topics.by_input:
        return tuple(_find(name, bag, fitting) for name in _named(bag, sensors, views, fitting))
    usual = fitting
    if not sensors.takes_clouds:
        usual = [topic for topic in fitting if not is_depth(first_message(bag, topic))] or fitting
    if len(usual) == 1:
        return (usual[0],)
    if len(views) == 1 and len(usual) == sum(views.values()):
        by_path = {Path(topic.name): topic for topic in usual}
        chosen = tuple(by_path[path] for path in in_natural_order(by_path))
        warn(f"the cameras are taken in the order {', '.join(topic.name for topic in chosen)}; `topics` can change it")
        return chosen
    by_input = [[topic for topic in usual if inputs_named(words_of(topic.name), views) == [name]] for name in views]
    if len(views) > 1 and set(views.values()) == {1} and all(len(topics) == 1 for topics in by_input):
        return tuple(topics[0] for topics in by_input)
    raise _undecided(f"several topics of the bag {bag.path} may feed the model", views, fitting)


def _named(bag: Bag, sensors: Sensors, views: Mapping[str, int], fitting: Sequence[Topic]) -> list[str]:
    """An input may go by the model's name for it, though `camera` has renamed it."""
    renamed = {own: name for name, own in (sensors.camera or {}).get("inputs", {}).items()}
    given = {renamed.get(name, name): topics for name, topics in sensors.topics.by_input.items()}
    if list(given) == [IN_ORDER] and len(given[IN_ORDER]) == sum(views.values()):
        return given[IN_ORDER]
    if {name: len(topics) for name, topics in given.items()} == views:
        return [topic for name in views for topic in given[name]]
    needed = ", ".join(f"{count} for '{name}'" for name, count in views.items())
    raise _undecided(f"the topics named for {bag.path} do not suit the model, which takes {needed}", views, fitting)


def _find(name: str, bag: Bag, fitting: Sequence[Topic]) -> Topic:
    for topic in fitting:
        if topic.name.lstrip("/") == name.lstrip("/"):
            return topic
    hint = did_you_mean(name, [topic.name for topic in fitting])
    heading = f"the bag {bag.path} has no topic {name} with messages that the model takes{hint}"
    raise UsageError(heading, _listed(fitting), "name one of those")


def _undecided(heading: str, views: Mapping[str, int], fitting: Sequence[Topic]) -> UsageError:
    example = ", ".join(f"{name}: {'TOPIC' if count == 1 else '[TOPIC, ...]'}" for name, count in views.items())
    fix = (
        f"name them in the recipe, as in `samples: {{bag: BAG, topics: {{{example}}}}}`, "
        f"or for `run` and `init` with --topic {next(iter(views))}=TOPIC"
    )
    return UsageError(heading, _listed(fitting), fix)


def _listed(topics: Sequence[Topic]) -> list[tuple[str, str]]:
    return [("topic", f"{topic.name}: {topic.messages:,} of {topic.type}") for topic in topics]
