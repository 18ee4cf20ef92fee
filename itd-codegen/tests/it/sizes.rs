//! Small specs that describe huge values, and long chains of models.

use itd_codegen::Spec;
use serde_json::json;

use crate::support::{HEAD, load};

/// `M0` to `M{count}`, where `model` is each but the last. In it `NEXT` is the following one, and
/// `#` its own number.
fn chain(count: usize, model: &str, last: &str) -> Spec {
    let line = |n: usize| {
        let model = model.replace("NEXT", &format!("M{}", n + 1)).replace('#', &n.to_string());
        format!("  M{n}: {model}\n")
    };
    let models: String = (0..count).map(line).collect();
    let operation = "operations: { a: { method: PUT, path: /, body: M0, response: M0 } }";
    load(format!("{HEAD}{operation}\nmodels:\n{models}  M{count}: {last}\n")).expect("a good spec")
}

const LEAF: &str = "{ fields: { n: integer } }";

#[test]
fn a_value_that_doubles_at_every_level_gets_no_sample() {
    let route =
        |depth| chain(depth, "{ fields: { a: NEXT, b: NEXT } }", LEAF).blueprint().routes.remove(0);
    let (huge, small) = (route(30), route(8));
    assert!(huge.sample_too_large && huge.sample.is_none() && huge.sample_args.is_empty());
    assert!(!small.sample_too_large);
    assert_eq!(small.sample.unwrap().pointer(&("/b".repeat(8) + "/n")), Some(&json!(1)));
}

#[test]
fn a_sample_that_would_be_huge_gives_way_to_a_small_one() {
    let fields: Vec<_> = (0..300).map(|n| format!("f{n}: NEXT?")).collect();
    let wide = format!("{{ fields: {{ {}, id: integer }} }}", fields.join(", "));
    let forks = "{ union: { pair: P#, end: integer } }\n  P#: { fields: { a: NEXT, b: NEXT } }";
    for (spec, sample) in
        [(chain(4, &wide, LEAF), json!({ "id": 1 })), (chain(2000, forks, LEAF), json!(1))]
    {
        assert_eq!(spec.blueprint().routes[0].sample, Some(sample));
    }
}

#[test]
fn only_the_models_on_a_cycle_are_boxed() {
    let spec = chain(300, "{ fields: { next: NEXT? } }", "{ fields: { back: M298? } }");
    let files = spec.client();
    let (_, models) = files.iter().find(|(path, _)| path.ends_with("models.rs")).unwrap();
    let boxed = models.split("Option<Box<").skip(1).map(|rest| &rest[..4]);
    assert_eq!(boxed.collect::<Vec<_>>(), ["M299", "M300", "M298"]);
}

#[test]
fn a_large_model_is_boxed_so_that_nesting_cannot_fill_the_stack() {
    // Inline, the first model would hold 3 to the power of 10 values.
    let spec = chain(10, "{ fields: { a: NEXT?, b: NEXT?, c: NEXT? } }", LEAF);
    let files = spec.client();
    let (_, models) = files.iter().find(|(path, _)| path.ends_with("models.rs")).unwrap();
    let boxed = models.split("pub a: Option<Box<").skip(1).map(|rest| &rest[..2]);
    assert_eq!(boxed.collect::<Vec<_>>(), ["M5"]);
}
