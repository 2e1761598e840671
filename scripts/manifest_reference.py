"""Prints the table of fields in docs/manifest.md, from the CRD's schema."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

TYPES = {"string": "text", "integer": "number", "boolean": "true or false", "array": "list", "object": "mapping"}


def rows(schema: dict[str, Any], prefix: str) -> Iterator[str]:
    for name, field in schema.get("properties", {}).items():
        kind = ", ".join(f"`{choice}`" for choice in field.get("enum", [])) or TYPES[field["type"]]
        if "maximum" in field:
            kind = f"{field['minimum']} to {field['maximum']}"
        if "duration" in field.get("title", ""):
            kind = "duration"
        yield f"| `{prefix}{name}` | {kind} | {field['description']} |"
        yield from rows(field, f"{prefix}{name}.")
        yield from rows(field.get("items", {}), f"{prefix}{name}[].")


crd = next(yaml.safe_load_all((Path(__file__).parents[1] / "deploy/crd.yaml").read_text()))
spec = crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]
print("| Field | Value | Meaning |", "|---|---|---|", *rows(spec, ""), sep="\n")
