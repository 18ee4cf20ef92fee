"""Plays the cases of prepare.py on the generated client. It fails unless all of them pass.

Usage: check.py FOLDER DRIVER

A reply must come back unchanged from its type. A request must hold what the caller gave, and pass
openapi-core's validation. Two changes mean nothing, and are allowed: a time may be written in
another zone, and a reply's optional key may be left out in place of null.
"""

import json
import re
import subprocess
import sys
from collections import Counter
from datetime import date
from fractions import Fraction
from itertools import cycle, islice
from pathlib import Path
from urllib.parse import urlsplit

import yaml
from openapi_core import Config, OpenAPI
from openapi_core.contrib.werkzeug import WerkzeugOpenAPIRequest
from werkzeug.datastructures import Headers
from werkzeug.wrappers import Request

TIME = re.compile(r"(\d{4})-(\d\d)-(\d\d)T(\d\d):(\d\d):([\d.]+)(?:Z|([+-])(\d\d):(\d\d))", re.IGNORECASE)
FORMATS = {"form": "application/x-www-form-urlencoded", "multipart": "multipart/form-data"}


def instant(text):
    """Seconds since the start of the calendar, which repeats every 400 years."""
    parts = TIME.fullmatch(text) if isinstance(text, str) else None
    if not parts:
        return None
    year, month, day, hour, minute = map(int, parts.groups()[:5])
    days = year // 400 * 146_097 + date(year % 400 + 400, month, day).toordinal()
    offset = int(parts[7] + "1") * (int(parts[8]) * 60 + int(parts[9])) if parts[7] else 0
    return ((days * 24 + hour) * 60 + minute - offset) * 60 + Fraction(parts[6])


def difference(given, got, may_drop_null, place="$"):
    """The first place where two values differ, or None."""
    if isinstance(given, dict) and isinstance(got, dict):
        for key in sorted(given.keys() | got.keys()):
            if key in given and key in got:
                if found := difference(given[key], got[key], may_drop_null, f"{place}.{key}"):
                    return found
            elif key in got:
                return f"{place}.{key} was added: {got[key]!r:.80}"
            elif given[key] is not None or not may_drop_null:
                return f"{place}.{key} was lost: {given[key]!r:.80}"
        return None
    if isinstance(given, list) and isinstance(got, list) and len(given) == len(got):
        found = (difference(*pair, may_drop_null, f"{place}[]") for pair in zip(given, got))
        return next(filter(None, found), None)
    is_equal = given == got and isinstance(given, bool) == isinstance(got, bool)
    if is_equal or instant(given) is not None and instant(given) == instant(got):
        return None
    return f"{place} changed from {given!r:.80} to {got!r:.80}"


def notation(field):
    return (field["type"] if isinstance(field, dict) else field).split(" -- ")[0]


def arguments(entry, case, parameters, body):
    """The flat object that a generated request is read from."""
    names = re.findall("{(.*?)}", entry["path"])
    own_names = re.findall("{(.*?)}", case["path"])
    in_path = {name: parameters.get("path", {}).get(own, "a") for name, own in zip(names, own_names)}
    fields = entry.get("body") or entry.get("form") or entry.get("multipart") or {}
    if fields in ("bytes", "text"):
        name = "file" if fields == "bytes" else "body"
        fields, body = {name: fields}, {name: "data:application/octet-stream;base64,YQ=="}
    elif isinstance(fields, str):
        fields, body = {"body": fields}, {"body": body}
    sections = [
        ({name: entry.get("params", {}).get(name, "string") for name in names}, in_path),
        (entry.get("query", {}), parameters.get("query", {})),
        (entry.get("headers", {}), parameters.get("header", {})),
        (fields, body or {}),
    ]
    taken = set()
    flat = {}
    for declared, values in sections:
        for wire, field in declared.items():
            key = field.get("name", wire) if wire in taken and isinstance(field, dict) else wire
            key += "_" if key in taken else ""
            taken.add(key)
            if wire in values:
                flat[key] = argument(notation(field), values[wire])
    return flat


def argument(kind, value):
    """A parameter of several kinds is a string, and a file needs no schema."""
    if kind.rstrip("?") == "string" and not isinstance(value, str):
        return json.dumps(value)
    file = "data:image/png;base64,iVBORw=="
    return {"file": file, "list<file>": [file]}.get(kind.rstrip("?"), value)


def bodies(entry, case):
    usual = next((FORMATS[key] for key in FORMATS if key in entry), "application/json")
    has_schema = entry.get("body") not in ("bytes", "text") and entry.keys() & {"body", *FORMATS}
    if not has_schema:
        return [None]
    return case["bodies"].get(entry.get("content_type", usual)) or next(iter(case["bodies"].values()), [])


def calls(entries, cases):
    """Each call, with what the caller gives or what the server answers."""
    for id_, entry in entries.items():
        case = cases[re.search(r"call\d+", id_)[0]]
        base = {"op": id_, "case": case}
        if "stream" in entry:
            continue
        all_bodies = bodies(entry, case)
        is_only_reply = case["path"].startswith("/probe/") and not case["bodies"]
        count = 0 if is_only_reply else max(len(case["parameters"]), len(all_bodies))
        for parameters, body in islice(zip(cycle(case["parameters"]), cycle(all_bodies)), count):
            args = arguments(entry, case, parameters, body)
            yield base | {"args": args, "parameters": parameters, "body": body}
        if entry["response"] not in ("bytes", "text") and not id_.endswith("_multipart"):
            yield from (base | {"reply": reply} for reply in case["replies"])


def exploded(node):
    """A `deepObject` has only one spelling, which openapi-core reads only with `explode`."""
    return node | {"explode": True} if node.get("style") == "deepObject" else node


class Judge:
    def __init__(self, document):
        self.document = json.loads(json.dumps(document), object_hook=exploded)
        # openapi-core gives up at a format that it cannot convert, and no converted value is needed.
        self.converters = dict.fromkeys(re.findall('"format": "(.*?)"', json.dumps(document)), lambda value: value)

    def reply(self, call, outcome):
        untyped = None if outcome["is_typed"] else "an object in it fits no variant of its union"
        return difference(call["reply"]["value"], outcome["value"], may_drop_null=True) or untyped

    def body(self, call, sent):
        return difference(call["body"], json.loads(bytes(sent["body"])), may_drop_null=False)

    def request(self, call, sent):
        path = call["case"]["path"]
        # Documents tell two uses of one route apart by a suffix, which is not part of the path.
        paths = {re.split("[#?]", path)[0]: self.document["paths"][path]}
        media_type = sent["headers"].get("content-type", "")
        readers = {media_type: json.loads} if media_type.endswith("+json") else {}
        config = Config(
            spec_validator_cls=None, extra_media_type_deserializers=readers, extra_format_unmarshallers=self.converters
        )
        api = OpenAPI.from_dict(self.document | {"paths": paths}, config=config)
        url = urlsplit(sent["url"])
        request = Request.from_values(
            path=url.path, base_url=f"{url.scheme}://{url.netloc}", query_string=url.query,
            method=sent["method"], headers=sent["headers"], data=bytes(sent["body"]),
        )
        # werkzeug unescapes the path, which would make a separator of an escaped slash.
        request.path = url.path.replace("%2F", "-")
        # It also makes a hyphen of an underscore in a header's name.
        request.headers = Headers(sent["headers"])
        try:
            errors = list(api.unmarshal_request(WerkzeugOpenAPIRequest(request)).errors)
        except Exception as error:
            return f"openapi-core cannot judge it: {type(error).__name__}"
        return describe(errors[0]) if errors else None


def describe(error):
    causes = getattr(error.__cause__, "schema_errors", [])
    return f"{type(error).__name__}: {causes[0].message if causes else error.__cause__ or error!s:.300}"


def verdicts(judge, call, outcome):
    """What was checked of one call, each with its fault or None."""
    if "reply" in call:
        yield "instances", outcome.get("error") or judge.reply(call, outcome)
        return
    is_probe = call["case"]["path"].startswith("/probe/")
    sent = outcome.get("request")
    if is_probe or sent and call["body"] is not None and "json" in sent["headers"].get("content-type", ""):
        yield "instances", outcome.get("error") or judge.body(call, sent)
    if not is_probe:
        yield "requests", outcome.get("error") or judge.request(call, sent)


def main(folder, driver):
    read = lambda name: json.loads(Path(folder, name).read_text())
    entries = {}
    for file in Path(folder, "spec/imported").glob("operations*.yaml"):
        entries |= yaml.load(file.read_text(encoding="utf-8"), yaml.CBaseLoader)["operations"]
    cases = read("cases.json")
    all_calls = list(calls(entries, cases))
    lines = (json.dumps({key: call.get(key) for key in ("op", "args", "reply")}) for call in all_calls)
    output = subprocess.run([driver], input="\n".join(lines).encode(), stdout=subprocess.PIPE, check=True)

    judge = Judge(read("document.json"))
    checked = Counter()
    failed = Counter()
    for call, line in zip(all_calls, output.stdout.splitlines(), strict=True):
        for kind, fault in verdicts(judge, call, json.loads(line)):
            checked[kind] += 1
            if fault:
                failed[kind] += 1
                print(f"{kind}: {call['case']['method']} {call['case']['path']}: {fault}".replace("\n", " "))
    played = {call["case"]["path"] for call in all_calls}
    for path in sorted({case["path"] for case in cases.values()} - played):
        print(f"no instance was found for {path}")
    for kind, verdict in [("instances", "came back unchanged"), ("requests", "are valid")]:
        print(f"{checked[kind] - failed[kind]} of {checked[kind]} {kind} {verdict}")
    sys.exit(1 if failed or len(checked) < 2 else 0)


if __name__ == "__main__":
    main(*sys.argv[1:])
