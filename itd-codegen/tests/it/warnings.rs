//! What is allowed in a spec but cannot be meant.

use itd_codegen::Spec;

use crate::support::{FEED_ROUTE, HEAD, load, repository};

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
    let text = format!(
        "{HEAD}{operation}\nmodels:\n  U: {{ union: {{ {variants} }} }}{MODELS}{FEED_ROUTE}"
    );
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
fn a_limit_that_has_no_effect_is_pointed_out() {
    const REPEATED: &str = "an earlier route has this method and path, and only that one holds";
    const ONE_ACCOUNT: &str = "with no credentials, all requests are of one account";
    for (keys, expected) in [
        ("buckets: { a: 3 }", Some("nothing is charged to `a`")),
        ("buckets: { default: 3, a: { limit: 3, deprecated: Gone. } }", None),
        (
            "buckets: { a: { limit: 3, concurrency: 2 } }\nroutes: [{ path: /*, also: { a: 1 } }]",
            Some("`concurrency` does not hold through `also`"),
        ),
        ("buckets: { a: { limit: 3, concurrency: 2 } }\nroutes: [{ path: /*, bucket: a }]", None),
        ("buckets: { default: { limit: 3, per: [account] } }", Some(ONE_ACCOUNT)),
        ("buckets: { default: 3 }\nrate_limit: { per: [account] }", Some(ONE_ACCOUNT)),
        ("routes: [{ path: '/a/{b}' }, { path: '/a/{c}/' }]", Some(REPEATED)),
        ("routes: [{ path: /a, method: GET }, { path: /a, method: [PUT, GET] }]", Some(REPEATED)),
        ("routes: [{ path: /a, method: GET }, { path: /a }]", None),
    ] {
        let spec =
            load(format!("name: a\nhosts: {{ api: https://a.example }}\n{keys}")).expect(keys);
        let found: Vec<_> = spec.warnings().iter().map(|warning| warning.message()).collect();
        assert_eq!(found, expected.as_slice(), "{keys}");
    }
}

#[test]
fn our_specs_have_no_warnings() {
    for path in ["spec/itd.yaml", "spec/chastify.yaml"] {
        let spec = Spec::load(repository(path)).unwrap();
        assert!(spec.warnings().is_empty(), "{:?}", spec.warnings());
    }
}
