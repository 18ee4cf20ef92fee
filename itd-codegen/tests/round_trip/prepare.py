"""Writes a document with a probe for each named schema, and the cases to play on its client.

Usage: prepare.py DOCUMENT FOLDER INSTANCES

A probe is an operation that sends or receives one value of a schema. So each instance goes through
the generated type just as a caller's or a server's would.
"""

import json
import sys
from pathlib import Path

import yaml

from schemas import Schemas, reference

METHODS = ["get", "head", "options", "post", "put", "patch", "delete"]
JSON = "application/json"


class Loader(yaml.CSafeLoader):
    """Reads dates and `yes` as text, as YAML 1.2 does."""


Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda _, node: node.value)
Loader.add_constructor("tag:yaml.org,2002:value", lambda _, node: node.value)
Loader.add_constructor(
    "tag:yaml.org,2002:bool", lambda _, node: {"true": True, "false": False}.get(node.value.lower(), node.value)
)


def load(path):
    text = Path(path).read_text(encoding="utf-8")
    # Through JSON, so that keys are text and aliases are copies.
    text = text if text.startswith("{") else json.dumps(yaml.load(text, Loader))
    return json.loads(text, object_hook=lambda node: {} if leads_outside(node) else node)


def leads_outside(node):
    """No tool here may follow such a reference."""
    return isinstance(node.get("$ref"), str) and not node["$ref"].startswith("#")


def operations(document):
    for path, item in document["paths"].items():
        for method in METHODS:
            if method in item:
                yield path, method, item[method]


def reached(schemas, roots):
    """The references that `roots` lead to."""
    found = set()
    unvisited = list(roots)
    while unvisited:
        node = unvisited.pop()
        if isinstance(node, list):
            unvisited += node
        elif isinstance(node, dict):
            unvisited += node.values()
            pointer = node.get("$ref")
            if isinstance(pointer, str) and pointer not in found:
                found.add(pointer)
                target = schemas.target(pointer)
                subtypes = schemas.subtypes.get(pointer, []) if "discriminator" in target else []
                unvisited += [target] + [{"$ref": subtype} for subtype in subtypes]
    return found


def add_probes(document, schemas):
    """A probe goes the same ways as its schema does, as the generated type depends on those."""
    everything = [operation for _, _, operation in operations(document)]
    sent = reached(schemas, [[it.get("requestBody"), it.get("parameters")] for it in everything])
    received = reached(schemas, [it.get("responses") for it in everything])
    for name in document.get("components", {}).get("schemas", {}):
        pointer = reference(name)
        holder = {"type": "object", "required": ["value"], "properties": {"value": {"$ref": pointer}}}
        content = {"content": {JSON: {"schema": holder}}}
        probe = {"security": [], "responses": {"204": {}}}
        if pointer in sent:
            probe["requestBody"] = {"required": True} | content
        if pointer in received or pointer not in sent:
            probe["responses"] = {"200": content}
        document["paths"][f"/probe/{name}"] = {"post": probe}


def cases(schemas, path, method, operation, count):
    label = f"{method} {path}"
    parameters = schemas.document["paths"][path].get("parameters", []) + operation.get("parameters", [])
    places = {}
    for parameter in map(schemas.resolve, parameters):
        place = places.setdefault(parameter["in"], {"type": "object", "properties": {}, "required": []})
        schema = parameter.get("schema") or next(iter(parameter.get("content", {}).values()), {}).get("schema")
        place["properties"][parameter["name"]] = schema or {"type": "string"}
        place["required"] += [parameter["name"]] if parameter.get("required") else []
    outside = {"type": "object", "properties": places, "required": list(places)}
    case = {"path": path, "method": method, "bodies": {}, "replies": []}
    case["parameters"] = schemas.instances(label, outside, "readOnly", count, is_text=True) if places else [{}]

    for name, media in schemas.resolve(operation.get("requestBody", {})).get("content", {}).items():
        if "json" in name or "form" in name:
            schema = media.get("schema", {})
            case["bodies"][name] = schemas.instances(label, schema, "readOnly", count, is_text="form" in name)

    for status, reply in operation.get("responses", {}).items():
        content = schemas.resolve(reply).get("content", {})
        schema = next((media.get("schema") for name, media in content.items() if "json" in name), None)
        if status.startswith("2") and schema:
            values = schemas.instances(f"{label} {status}", schema, "writeOnly", count)
            case["replies"] += [{"status": int(status.replace("XX", "00")), "value": it} for it in values]
    return case


def main(source, folder, count):
    document = load(source)
    document["info"]["title"] = "Probe"
    schemas = Schemas(document)
    add_probes(document, schemas)
    all_cases = {}
    for number, (path, method, operation) in enumerate(operations(document)):
        operation["operationId"] = f"group{number // 50}.call{number}"
        operation.pop("tags", None)
        all_cases[f"call{number}"] = cases(schemas, path, method, operation, int(count))
    Path(folder, "document.json").write_text(json.dumps(document))
    Path(folder, "cases.json").write_text(json.dumps(all_cases))


if __name__ == "__main__":
    main(*sys.argv[1:])
