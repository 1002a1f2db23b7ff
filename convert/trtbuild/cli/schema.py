import json

from ..recipe.load import json_schema


def command() -> None:
    """Print the JSON Schema of recipes, for editors."""
    print(json.dumps(json_schema(), indent=2))
