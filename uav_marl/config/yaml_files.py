"""Reading the YAML that people write."""

import re
from pathlib import Path
from typing import Any

import yaml

from uav_marl.config.errors import InputError, read_bytes


class _Loader(yaml.SafeLoader):
    """Reads ``3e-4`` as a number and ``010`` as ten, and refuses a repeated key rather than drop the first."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.MarkedYAMLError(problem=f"{key.value!r} is given twice", problem_mark=key.start_mark)
                seen.add(key.value)
        return super().construct_mapping(node, deep)

    def construct_decimal(self, node: yaml.ScalarNode) -> int:
        digits = node.value.replace("_", "")
        return int(digits) if re.fullmatch(r"[-+]?\d+", digits) else self.construct_yaml_int(node)


_Loader.add_constructor("tag:yaml.org,2002:int", _Loader.construct_decimal)
_Loader.add_implicit_resolver("tag:yaml.org,2002:int", re.compile(r"^[-+]?\d+$"), list("-+0"))
_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"^[-+]?((\d+\.?\d*|\.\d+)[eE][-+]?\d+|\.\d+)$"), list("-+.0123456789")
)


def parse_yaml(text: str | bytes, source: str) -> Any:
    """The value in a piece of YAML, or of JSON. ``source`` names it in errors."""
    try:
        return yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        where = f"{source}, line {mark.line + 1}, column {mark.column + 1}" if mark else source
        pasted = "\xa0".encode() in (text if isinstance(text, bytes) else text.encode())
        hint = "; it has no-break spaces, which YAML does not take for spaces" * pasted
        raise InputError(f"{where}: not valid YAML: {error.problem}{hint}") from None
    except yaml.reader.ReaderError as error:
        raise InputError(f"{source}: not UTF-8 text ({error.reason}); save it as UTF-8") from None


def read_yaml(path: Path) -> dict[str, Any]:
    """The mapping in a YAML file."""
    content = parse_yaml(read_bytes(path), str(path))
    if not isinstance(content, dict) or not content:
        raise InputError(
            f"{path}: expected a mapping of keys to values, but found {f'{content!r:.60}' if content else 'nothing'}"
        )
    return content
