//! What docs/spec.md says.

use itd_codegen::Spec;
use serde_yaml::Value;

use crate::support::{load, read};

fn blocks(language: &str) -> Vec<String> {
    let page = read("docs/spec.md");
    let blocks = page.split("```").skip(1).step_by(2);
    blocks
        .filter_map(|block| Some(block.strip_prefix(language)?.strip_prefix('\n')?.to_owned()))
        .collect()
}

fn add(spec: &mut Value, more: Value) {
    match (spec, more) {
        (Value::Mapping(spec), Value::Mapping(more)) => {
            more.into_iter()
                .for_each(|(key, value)| add(spec.entry(key).or_insert(Value::Null), value));
        }
        (spec, more) => *spec = more,
    }
}

/// The first example with all the others added to it.
pub(crate) fn all_examples() -> String {
    let mut spec = Value::Null;
    for example in blocks("yaml") {
        add(&mut spec, serde_yaml::from_str(&example).expect(&example));
        load(serde_yaml::to_string(&spec).expect(&example)).expect(&example);
    }
    serde_yaml::to_string(&spec).expect("YAML")
}

#[test]
fn every_example_is_a_good_spec() {
    assert!(blocks("yaml").len() > 5);
    assert!(load(all_examples()).is_ok());
}

#[test]
fn the_sample_error_is_the_real_one() {
    let found =
        load(blocks("yaml")[0].replace("    auth:", "    bucket: defualt\n    auth:")).unwrap_err();
    assert!(found.to_string().contains(&blocks("text")[0]), "{found}");
}

#[test]
fn every_key_and_word_of_the_format_is_described() {
    let page = read("docs/spec.md");
    let mut schemas =
        vec![serde_json::from_str::<serde_json::Value>(&Spec::json_schema()).unwrap()];
    while let Some(schema) = schemas.pop() {
        let properties = schema["properties"].as_object().into_iter().flatten();
        let words =
            ["enum", "examples"].into_iter().filter_map(|key| schema[key].as_array()).flatten();
        for word in properties
            .clone()
            .map(|(key, _)| key.as_str())
            .chain(words.filter_map(|word| word.as_str()))
        {
            let forms =
                [format!("`{word}`"), format!("`{}`", word.to_uppercase()), format!("{{ {word}: ")];
            assert!(forms.iter().any(|form| page.contains(form)), "`{word}` is not in the manual");
        }
        schemas.extend(properties.map(|(_, inner)| inner.clone()));
        schemas.extend(schema["anyOf"].as_array().into_iter().flatten().cloned());
        schemas.extend(schema.get("additionalProperties").cloned());
    }
}
