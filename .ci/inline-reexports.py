"""Prints rustdoc's JSON for a crate as if the other crates of its workspace were part of it.

cargo-semver-checks does not follow a re-export into another crate. It would report an item that has
moved there as missing, and see no change to one that was re-exported all along. In this form each is
compared whole, at the paths where users find it.

Usage: inline-reexports.py FOLDER_OF_JSON CRATE
"""

import json
import sys
from pathlib import Path

folder, name = Path(sys.argv[1]), sys.argv[2].replace("-", "_")
files = {path.stem: path for path in folder.glob("*.json")}
main = json.loads(files[name].read_bytes())
used = {crate["name"] for crate in main["external_crates"].values()}
docs = {name: main} | {other: json.loads(files[other].read_bytes()) for other in sorted(used & files.keys())}


def place(summary):
    return summary["kind"], *summary["path"]


# Each crate numbers items in its own way, but all know an item by the place of its definition.
homes = {
    place(summary): (crate, int(number))
    for crate, doc in docs.items()
    for number, summary in doc["paths"].items()
    if summary["crate_id"] == 0
}
item_ids, crate_ids = {}, {}
index, paths, external_crates = {}, {}, {}


def renumber(crate, value):
    """Gives items their new ids. Inside `inner` and `links`, every integer is an id."""
    if isinstance(value, dict):
        return {key: renumber(crate, part) for key, part in value.items()}
    if isinstance(value, list):
        return [renumber(crate, part) for part in value]
    if type(value) is not int:
        return value
    item, summary = (crate, value), docs[crate]["paths"].get(str(value))
    if summary and summary["crate_id"] != 0:
        item = homes.get(place(summary), item)
    return item_ids.setdefault(item, len(item_ids))


def add(table, crate, number, entry):
    """Adds an entry. Where an item is defined, that entry wins over those that only refer to it."""
    key = renumber(crate, int(number))
    if entry["crate_id"] == 0:
        table[key] = entry
    else:
        owner = docs[crate]["external_crates"][str(entry["crate_id"])]
        crate_id = crate_ids.setdefault(owner["name"], len(crate_ids) + 1)
        external_crates[crate_id] = owner
        table.setdefault(key, entry | {"crate_id": crate_id})


for crate, doc in docs.items():
    doc["index"][str(doc["root"])]["inner"]["module"]["is_crate"] = crate == name
    for number, item in doc["index"].items():
        add(index, crate, number, item | {key: renumber(crate, item[key]) for key in ("id", "inner", "links")})
    for number, summary in doc["paths"].items():
        add(paths, crate, number, summary)

merged = {"root": renumber(name, main["root"]), "index": index, "paths": paths, "external_crates": external_crates}
print(json.dumps(main | merged))
