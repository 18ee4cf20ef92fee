"""Checks the OpenAPI export and the spec's JSON Schema with validators that are not ours.

Usage: validate-exports.py ITD_CODEGEN. Needs openapi-spec-validator from PyPI.
"""

import json
import subprocess
import sys
from pathlib import Path

import yaml
from jsonschema import Draft7Validator
from openapi_spec_validator import OpenAPIV31SpecValidator

root = Path(__file__).resolve().parent.parent
specs = sorted(root.glob("spec/*.yaml"))

OpenAPIV31SpecValidator(json.loads((root / "docs/openapi.json").read_bytes())).validate()
for spec in specs + sorted(root.glob("itd-codegen/tests/specs/*.yaml")):
    exported = subprocess.run([sys.argv[1], "openapi", spec], check=True, stdout=subprocess.PIPE)
    OpenAPIV31SpecValidator(json.loads(exported.stdout)).validate()

schema = json.loads((root / "spec/schema.json").read_bytes())
Draft7Validator.check_schema(schema)
validator = Draft7Validator(schema)
for spec in specs + sorted(root.glob("spec/*/*.yaml")):
    validator.validate(yaml.safe_load(spec.read_bytes()))

text = (root / "spec/chastify.yaml").read_text(encoding="utf-8")
for good, bad in [
    ("buckets:", "bucket:"),
    ("method: GET", "metod: GET"),
    ("method: GET", "method: GOT"),
    ("limit: 300", "limit: 0"),
    ("window: 60s", "window: 60"),
    ("retry: unsafe", "retry: never"),
    ("keep_unknown:", "keep_unkown:"),
]:
    if validator.is_valid(yaml.safe_load(text.replace(good, bad, 1))):
        sys.exit(f"the JSON Schema accepts `{bad}` for `{good}`")

print("the OpenAPI documents and the JSON Schema are valid")
