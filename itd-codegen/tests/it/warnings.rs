//! What is allowed in a spec but cannot be meant.

use itd_codegen::Spec;

use crate::support::{HEAD, load, repository};

const MODELS: &str = "
  Loose: { fields: { name: string?, size: integer = 1 } }
  Named: { fields: { name: string } }
  Sized: { fields: { name: string, size: integer } }
  Numbered: { fields: { name: integer } }
  Moved: { fields: { name: { type: string, also: title } } }
  Id: { id: string }
  Level: { enum: { low: 1 } }
  Scalar: { union: { text: string, flag: boolean } }
  Ping: { fields: { next: Ping?, other: Ping? } }
  Pong: { fields: { next: Pong?, other: Pong? } }
";

fn warnings(keys: &str, variants: &str) -> Vec<String> {
    let operation = format!("operations: {{ a: {{ method: POST, path: /, {keys} }} }}");
    let text = format!("{HEAD}{operation}\nmodels:\n  U: {{ union: {{ {variants} }} }}{MODELS}");
    load(text).expect(variants).warnings().iter().map(ToString::to_string).collect()
}

#[test]
fn a_variant_behind_one_that_takes_its_values_is_pointed_out() {
    for variants in [
        "a: Loose, b: Sized",
        "a: Loose, b: { type: Named, when: { kind: b } }",
        "a: Named, b: Sized",
        "a: Named, b: Named",
        "a: Named, b: { type: Loose, when: { name: b } }",
        "a: { type: Named, when: { v: 1 } }, b: { type: Sized, when: { v: 1, w: 2 } }",
        "a: json, b: boolean",
        "a: number, c: string, b: integer",
        "a: Id, b: string",
        "a: Level, b: integer",
        "a: cursor, b: Id",
        "a: list<Named>, b: list<Sized>",
        "a: map<json>, b: Named",
        "a: Scalar, b: boolean",
    ] {
        let found = warnings("response: U", variants);
        let says = |text: &String| text.contains("warning: `b` is never read: `a` comes first");
        assert!(found.len() == 1 && says(&found[0]), "{variants}: {found:?}");
        assert!(found[0].contains("acme.yaml:7:"), "{}", found[0]);
    }
}

#[test]
fn a_variant_that_some_value_reaches_is_not() {
    for variants in [
        "a: Sized, b: Named, c: Loose",
        "a: Loose, b: Numbered",
        "a: Named, b: Moved",
        "a: { type: Loose, when: { kind: a } }, b: Named",
        "a: { type: Named, when: { v: 1 } }, b: { type: Named, when: { v: 2 } }",
        "a: integer, b: number, c: timestamp, d: string",
        "a: list<integer>, b: list<string>, c: Loose",
        "a: string, b: Scalar",
    ] {
        assert_eq!(warnings("response: U", variants), [""; 0], "{variants}");
    }
    assert_eq!(warnings("body: U", "a: Loose, b: Sized"), [""; 0]);
}

#[test]
fn comparing_models_that_hold_themselves_ends() {
    assert_eq!(warnings("response: U", "a: Ping, b: Pong, c: Ping").len(), 1);
}

#[test]
fn our_specs_have_no_warnings() {
    for path in ["spec/itd.yaml", "spec/chastify.yaml"] {
        let spec = Spec::load(repository(path)).unwrap();
        assert!(spec.warnings().is_empty(), "{:?}", spec.warnings());
    }
}
