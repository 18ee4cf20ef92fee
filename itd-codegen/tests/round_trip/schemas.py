"""Seeded instances of a document's schemas, made by hypothesis-jsonschema.

That takes neither recursion nor OpenAPI's keywords. So each instance begins as a *cut*: a small,
plain JSON Schema, with some of the optional keys and one of the alternatives at each place.
"""

import random
from functools import reduce
from urllib.parse import unquote

from hypothesis import HealthCheck, Phase, given, seed, settings, strategies
from hypothesis.errors import HypothesisException
from hypothesis_jsonschema import from_schema

# How many optional keys an object gets at each depth. Deeper ones get none.
OPTIONAL_KEYS = [12, 4, 2]
MAX_DEPTH = 12
CONSTRAINTS = {
    "type", "enum", "const", "format", "pattern", "minLength", "maxLength", "minimum", "maximum",
    "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "minItems", "maxItems", "uniqueItems",
}
# What JSON can hold, where the document sets no bound, is not what an API means.
RANGES = {"int32": (-(2**31), 2**31 - 1), "uint64": (0, 2**64 - 1), "uint32": (0, 2**32 - 1)}
INT64 = (-(2**63), 2**63 - 1)
FILE = "data:image/png;base64,iVBORw=="


class NoInstance(Exception):
    """The choices that were made lead to no value."""


class Schemas:
    def __init__(self, document):
        self.document = document
        self.subtypes = {}
        for name, schema in document.get("components", {}).get("schemas", {}).items():
            for part in schema.get("allOf", []):
                self.subtypes.setdefault(part.get("$ref"), []).append(reference(name))

    def resolve(self, node):
        while "$ref" in node:
            node = self.target(node["$ref"])
        return node

    def target(self, pointer):
        node = self.document
        for step in unquote(pointer).split("/")[1:]:
            step = step.replace("~1", "/").replace("~0", "~")
            node = node[int(step) if isinstance(node, list) else step]
        return node

    def instances(self, label, schema, hidden, count, **options):
        """Up to `count` values with no key that has the flag `hidden`, such as `readOnly`."""
        found = []
        for number in range(count):
            cutter = Cutter(self, random.Random(f"{label} {number}"), hidden, **options)
            try:
                found.append(draw(cutter.cut(schema, 0), number))
            except NoInstance:
                pass
        return found


class Cutter:
    """With `is_text`, the value travels outside JSON, where nothing is null or empty."""

    def __init__(self, schemas, rng, hidden, is_text=False):
        self.schemas = schemas
        self.rng = rng
        self.hidden = hidden
        self.is_text = is_text

    def cut(self, node, depth):
        if depth > MAX_DEPTH or node is False:
            raise NoInstance
        schema = self.flatten(node, set(), depth)
        kind = self.kind(schema)
        if kind == "null":
            return {"type": "null"}
        cut = {key: schema[key] for key in CONSTRAINTS & schema.keys()} | {"type": kind}
        if kind == "object":
            return cut | self.object(schema, depth)
        if kind == "array":
            return cut | self.array(schema, depth)
        if kind in ("integer", "number"):
            return bounded(cut)
        if self.is_text and (schema.get("format") == "binary" or "contentMediaType" in schema):
            return {"const": FILE}
        if self.is_text and kind == "string" and not cut.keys() & {"enum", "const", "pattern", "format"}:
            return {"pattern": "^[a-z][a-z0-9/?&=%+#-]*$"} | cut
        return cut

    def flatten(self, node, seen, depth, is_base=False):
        """One schema for `node`, its reference, its `allOf` and one of its alternatives."""
        if node is True:
            return {}
        parts = []
        if "$ref" in node:
            parts.append(self.follow(node["$ref"], seen, depth, is_base))
        for part in node.get("allOf", []):
            parts.append(self.flatten(part, seen, depth, is_base=len(node["allOf"]) > 1 or is_base))
        parts.append({key: value for key, value in node.items() if key != "$ref"})
        for key in ("oneOf", "anyOf"):
            choices = node.get(key, [])
            if choices and not any(choice.get("$ref") in seen for choice in choices):
                choice = self.choose(choices, depth)
                parts.append(self.flatten(choice, seen, depth))
                parts.append(self.tag(node.get("discriminator"), choice.get("$ref"), parts[-1]))
        return reduce(merge, parts)

    def follow(self, pointer, seen, depth, is_base):
        if pointer in seen:
            return {}
        target = self.schemas.target(pointer)
        is_open = "discriminator" in target and not target.keys() & {"oneOf", "anyOf"}
        subtypes = self.schemas.subtypes.get(pointer, []) if is_open else []
        if subtypes and not is_base and seen.isdisjoint(subtypes):
            return self.follow(self.rng.choice(subtypes), seen, depth, is_base)
        seen.add(pointer)
        schema = self.flatten(target, seen, depth, is_base)
        is_subtype = any("$ref" in part for part in target.get("allOf", []))
        if is_subtype and not is_base:
            return merge(schema, self.tag(schema.get("discriminator"), pointer, schema))
        return schema

    def choose(self, choices, depth):
        if self.is_text:
            choices = [it for it in choices if it.get("type") != "null"] or choices
        if depth >= len(OPTIONAL_KEYS):
            choices = [it for it in choices if "$ref" not in it] or choices
        return self.rng.choice(choices)

    def tag(self, discriminator, pointer, schema):
        """What a discriminator adds to the alternative at `pointer`."""
        if not discriminator or not pointer or schema.get("type", "object") != "object":
            return {}
        key = discriminator["propertyName"]
        own = self.schemas.resolve(schema.get("properties", {}).get(key, {}))
        values = [value for value, to in discriminator.get("mapping", {}).items() if to == pointer]
        if not values and own.keys() & {"enum", "const", "allOf"}:
            return {"required": [key]}
        value = self.rng.choice(values or [pointer.rsplit("/", 1)[-1]])
        return {"required": [key], "properties": {key: {"enum": [value]}}}

    def kind(self, schema):
        kinds = schema.get("type") or implied_kinds(schema)
        kinds = [kinds] if isinstance(kinds, str) else kinds
        others = [kind for kind in kinds if kind != "null"]
        takes_null = schema.get("nullable") or "null" in kinds
        if not others or takes_null and not self.is_text and self.rng.random() < 0.2:
            return "null"
        return self.rng.choice(others)

    def object(self, schema, depth):
        properties = schema.get("properties", {})
        names = [name for name in properties if not self.is_hidden(properties[name], depth)]
        required = [name for name in names if name in schema.get("required", [])]
        optional = [name for name in names if name not in required]
        most = OPTIONAL_KEYS[depth] if depth < len(OPTIONAL_KEYS) else 0
        cuts = {name: self.cut(properties[name], depth + 1) for name in required}
        for name in self.rng.sample(optional, min(most, self.rng.randint(0, 2 * len(optional)), len(optional))):
            try:
                cuts[name] = self.cut(properties[name], depth + 1)
            except NoInstance:
                pass
        # A client skips the keys that a document does not describe, so they are not made up.
        others = schema.get("additionalProperties", not properties)
        undescribed = [name for name in schema.get("required", []) if name not in properties]
        if others is not False:
            extra = ["extra"] if most and "propertyNames" not in schema else []
            cuts |= {name: self.cut(others, depth + 1) for name in undescribed + extra}
        elif "additionalProperties" not in schema:
            cuts |= {name: {"type": "string", "minLength": 1} for name in undescribed}
        return {"properties": cuts, "required": list(cuts), "additionalProperties": False}

    def is_hidden(self, node, depth):
        # Alternatives are chosen at random, so the question must not use up the generator.
        probe = Cutter(self.schemas, random.Random(0), self.hidden)
        return node is False or probe.flatten(node, set(), depth).get(self.hidden)

    def array(self, schema, depth):
        if "prefixItems" in schema:
            items = [self.cut(item, depth + 1) for item in schema["prefixItems"]]
            return {"items": items, "minItems": len(items), "maxItems": len(items)}
        is_shallow = depth <= len(OPTIONAL_KEYS)
        least = max(schema.get("minItems", 0), 1 if is_shallow or self.is_text else 0)
        if least == 0 or schema.get("maxItems") == 0:
            return {"maxItems": 0}
        most = min(schema.get("maxItems", least + 1), least + 1)
        items = self.cut(schema.get("items", True), depth + 1)
        return {"items": items, "minItems": least, "maxItems": most}


def reference(name):
    return f"#/components/schemas/{name}"


def merge(first, second):
    """What both say. Where they disagree, the second holds."""
    merged = first | second
    if "enum" in second and "const" not in second:
        merged.pop("const", None)
    if "required" in first and isinstance(second.get("required"), list):
        merged["required"] = first["required"] + second["required"]
    if "items" in first and "items" in second:
        merged["items"] = {"allOf": [first["items"], second["items"]]}
    if "properties" in first and "properties" in second:
        merged["properties"] = first["properties"] | second["properties"]
        for name in first["properties"].keys() & second["properties"].keys():
            merged["properties"][name] = {"allOf": [first["properties"][name], second["properties"][name]]}
    return merged


def implied_kinds(schema):
    if schema.keys() & {"properties", "additionalProperties", "required"}:
        return ["object"]
    if schema.keys() & {"items", "prefixItems"}:
        return ["array"]
    kinds = {str: "string", bool: "boolean", int: "integer", float: "number", type(None): "null"}
    values = [schema["const"]] if "const" in schema else schema.get("enum", ["", 0, 0.5, False])
    return sorted({kinds.get(type(value), "object") for value in values})


def bounded(cut):
    for bound, exclusive in [("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")]:
        # OpenAPI 3.0 has a flag where JSON Schema has a number.
        if isinstance(cut.get(exclusive), bool) and cut.pop(exclusive) and bound in cut:
            cut[exclusive] = cut.pop(bound)
    if cut["type"] == "integer":
        least, most = RANGES.get(cut.get("format", "").replace("-", ""), INT64)
        cut["minimum"] = max(least, cut.get("minimum", least))
        cut["maximum"] = min(most, cut.get("maximum", most))
    return cut


def draw(cut, number):
    """One instance. Hypothesis begins with the simplest, so a later one is taken."""
    drawn = []

    @seed(number)
    @settings(
        max_examples=2, database=None, deadline=None,
        phases=[Phase.generate], suppress_health_check=list(HealthCheck),
    )
    @given(from_schema(cut, custom_formats={"uuid": strategies.uuids().map(str)}))
    def collect(value):
        drawn.append(value)

    try:
        collect()
    except HypothesisException as error:
        raise NoInstance from error
    return drawn[-1]
