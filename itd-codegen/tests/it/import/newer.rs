//! Importing a newer document over an older one.

use std::fs;

use serde_json::{Value, json};

use super::{Out, tree, zoo};
use crate::support::{contents, edit, stored_folder};

fn mail(paths: Value) -> Value {
    json!({
        "openapi": "3.1.0",
        "info": { "title": "Mail" },
        "servers": [{ "url": "https://example.com/v1" }],
        "security": [{ "Key": [] }],
        "components": {
            "securitySchemes": { "Key": { "type": "apiKey", "in": "header", "name": "X-Key" } },
        },
        "paths": paths,
    })
}

fn post(id: &str) -> Value {
    json!({ "post": { "operationId": id, "tags": ["mail"] } })
}

impl Out {
    /// The spec of `document`, with a rule that puts what `keys` match in the bucket `sends`.
    fn limited(document: &Value, keys: &str) -> Self {
        let out = Self::of(document.to_string());
        let limits = format!(
            "default: unlimited\n  sends: 2\nrules: [{{ match: {{ {keys} }}, bucket: sends }}]"
        );
        edit(&out.path("api.yaml"), "default: unlimited", &limits);
        out
    }

    fn update(&self, document: &Value) -> String {
        self.import(document.to_string(), &[]).expect("an import")
    }

    fn in_sends(&self) -> Vec<String> {
        let routes = self.spec().blueprint().routes.into_iter();
        routes.filter(|route| route.bucket == "sends").map(|route| route.id).collect()
    }
}

#[test]
fn a_newer_document_leaves_the_users_file_alone_and_says_what_changed() {
    let out = Out::limited(&tree(&zoo()), "tag: Animals");
    let own = out.text("api.yaml");

    // Its keys are in another order too.
    let mut newer = tree(&zoo());
    newer["components"]["securitySchemes"]["App"] = json!({ "type": "http", "scheme": "bearer" });
    newer["paths"]["/animals/a"] = json!({ "get": {
        "tags": ["Animals"],
        "security": [{ "App": [] }],
        "responses": newer["paths"]["/animals"]["get"]["responses"],
    } });
    newer["paths"]["/tickets/year"].take();
    let printed = out.update(&newer);

    assert_eq!(out.text("api.yaml"), own);
    assert_eq!(out.in_sends().len(), 3);
    for line in [
        "compatible operation animals.get_a: added",
        "breaking   operation tickets.get_year: removed",
        "notice     operation animals.get_a: new in the bucket sends",
    ] {
        assert!(printed.contains(line), "{printed}");
    }
    assert!(out.ids().contains(&"tickets.get_day".to_owned()), "its id no longer clashes");
    assert!(!printed.contains("TRACE"), "only new notes are printed: {printed}");
}

#[test]
fn no_change_of_ids_or_tags_renames_an_operation_or_its_models() {
    let out = Out::of(zoo());
    let before = out.spec();
    let mut newer = tree(&zoo());
    let items = newer["paths"].as_object_mut().unwrap().values_mut();
    let operations = items.flat_map(|item| item.as_object_mut().unwrap().values_mut());
    for (number, operation) in operations.filter(|it| it.is_object()).enumerate() {
        operation["operationId"] = format!("renamed{number}").into();
        operation["tags"] = json!(["other"]);
    }
    for _ in 0..2 {
        out.update(&newer);
        let diff = before.diff(&out.spec());
        assert!(!diff.is_breaking() && !diff.to_string().contains("added"), "{diff}");
    }
    assert!(out.text("imported/notes.txt").contains("it is `guide.ask`, not `other.renamed"));
}

#[test]
fn a_name_stays_with_its_route_when_another_operation_wants_it() {
    let old = mail(json!({ "/mail/{id}": post("send"), "/batch": post("batch") }));
    let out = Out::limited(&old, "id: mail.send");
    out.update(&mail(json!({
        "/batch": post("send"),
        "/mail/{mailId}": post("batch"),
        "/new": post("sendAll"),
    })));
    let operations = out.section("operations");
    assert_eq!(operations["mail.send"]["path"], "/mail/{mailId}");
    assert_eq!(operations["mail.batch"]["path"], "/batch");

    out.update(&mail(json!({ "/mail/{id}": post("legacy"), "/v2/letters": post("send") })));
    assert_eq!(out.ids(), ["mail.send", "mail.post_letters"]);
    assert_eq!(out.in_sends(), ["mail.send"]);
}

#[test]
fn operations_on_one_route_keep_their_own_names() {
    let out = Out::of(mail(json!({ "/a#x": post("x"), "/a#y": post("y") })).to_string());
    out.update(&mail(json!({ "/a#1": post("y"), "/a#2": post("renamed") })));
    assert_eq!(out.ids(), ["mail.y", "mail.x"]);
}

#[test]
fn a_rule_that_would_lose_its_operation_stops_the_import() {
    let old = mail(json!({ "/mail": post("send"), "/batch": post("batch") }));
    let out = Out::limited(&old, "id: [mail.send, mail.batch]");
    let before = contents(out.0.path());
    let newer = mail(json!({ "/letters": post("deliver"), "/batch": post("batch") }));
    let error = out.import(newer.to_string(), &[]).unwrap_err();
    assert!(error.contains("no operation has the id `mail.send`"), "{error}");
    assert!(error.contains("mail.deliver: added"), "{error}");
    assert_eq!(contents(out.0.path()), before);

    edit(&out.path("api.yaml"), "mail.send", "mail.deliver");
    assert!(out.update(&newer).contains("breaking   operation mail.send: removed"));
    assert_eq!(out.in_sends(), ["mail.batch", "mail.deliver"]);
}

#[test]
fn an_operation_that_leaves_its_bucket_needs_attention() {
    let mut document = mail(json!({ "/mail": post("send"), "/batch": post("batch") }));
    let out = Out::limited(&document, "tag: mail");
    document["paths"]["/mail"]["post"]["tags"] = json!(["letters"]);
    let printed = out.update(&document);
    let expected = "attention  operation mail.send: it left the bucket sends for default";
    assert!(printed.ends_with(expected), "{printed}");
}

#[test]
fn any_other_loss_of_a_limit_and_a_move_to_another_host_need_attention() {
    let old = mail(json!({ "/mail": post("send"), "/batch": post("batch") }));
    for (keys, expected) in [
        ("cost: 2", "it may take less from the bucket sends than before"),
        ("also: { daily: 1 }", "it no longer takes from the bucket daily"),
    ] {
        let out = Out::limited(&old, "");
        let rules = format!("  daily: 9\nrules: [{{ match: {{ tag: mail }}, {keys} }}, ");
        edit(&out.path("api.yaml"), "rules: [", &rules);
        let mut newer = old.clone();
        newer["paths"]["/mail"]["post"]["tags"] = json!(["letters"]);
        let printed = out.update(&newer);
        assert!(
            printed.ends_with(&format!("attention  operation mail.send: {expected}")),
            "{printed}"
        );
    }
    let mut newer = old.clone();
    newer["paths"]["/mail"]["servers"] = json!([{ "url": "https://bulk.example.com" }]);
    let printed = Out::of(old.to_string()).update(&newer);
    assert!(
        printed.ends_with("from https://example.com/v1 to https://bulk.example.com"),
        "{printed}"
    );
}

#[test]
fn no_renamed_key_of_paging_passes_unseen() {
    let page = json!({ "properties": {
        "data": { "type": "array", "items": { "type": "string" } },
        "next": { "type": "string" },
    } });
    let old = mail(json!({ "/mail": { "get": {
        "parameters": [{ "name": "cursor", "in": "query", "schema": { "type": "string" } }],
        "responses": { "200": { "content": { "application/json": { "schema": page } } } },
    } } }));
    let renamed = |key: &str| old.to_string().replace(key, "other");
    let paged = || {
        let out = Out::of(old.to_string());
        let rule =
            "{ match: {}, pagination: { scheme: cursor, param: cursor, next: next }, items: data }";
        let rules = format!("default: unlimited\nrules: [{rule}]");
        edit(&out.path("api.yaml"), "default: unlimited", &rules);
        out
    };
    for (key, expected) in [
        ("cursor", "attention  operation mail.get: it pages by `cursor`, which the document no"),
        ("data", "attention  operation mail.get: it is no longer paged"),
        ("data", "attention  rule 1: it no longer sets anything: no reply has a list at `data`"),
    ] {
        let printed = paged().import(renamed(key), &[]).unwrap();
        assert!(printed.contains(expected), "{printed}");
    }

    let out = paged();
    let error = out.import(renamed("next"), &[]).unwrap_err();
    assert!(error.contains("the reply of `mail.get` has no `next`"), "{error}");
    edit(&out.path("api.yaml"), "next: next", "next: other");
    let printed = out.import(renamed("next"), &[]).unwrap();
    assert!(!printed.contains("not compared") && !printed.contains("attention"), "{printed}");
}

#[test]
fn arguments_that_change_places_need_attention() {
    let document = |first: &str, second: &str| {
        let properties = format!("{{ {first}: {{ type: string }}, {second}: {{ type: string }} }}");
        let letter = format!("{{ required: [from, to], properties: {properties} }}");
        let post = |schema: &str| {
            let content = format!("{{ application/json: {{ schema: {schema} }} }}");
            format!("{{ post: {{ requestBody: {{ required: true, content: {content} }} }} }}")
        };
        let [inline, named] =
            [letter.as_str(), "{ $ref: '#/components/schemas/Letter' }"].map(post);
        let components = format!("components: {{ schemas: {{ Letter: {letter} }} }}");
        format!("openapi: 3.0.3\npaths: {{ /a: {inline}, /b: {named} }}\n{components}")
    };
    let printed = Out::of(document("from", "to")).import(document("to", "from"), &[]).unwrap();
    for subject in ["operation a.post", "model Letter, constructor new"] {
        let line = format!("attention  {subject}: its arguments (from, to) are now (to, from)");
        assert!(printed.contains(&line), "{printed}");
    }
}

#[test]
fn a_relative_server_that_moves_needs_attention_until_the_user_follows() {
    let mut document = mail(json!({ "/mail": post("send") }));
    document["servers"][0]["url"] = "/api/v1".into();
    let out = Out::of(document.to_string());
    edit(&out.path("api.yaml"), "host.invalid/api", "example.com/api");
    assert!(out.update(&document).ends_with("no changes"));
    document["servers"][0]["url"] = "/api/v2".into();
    for _ in 0..2 {
        assert!(
            out.update(&document)
                .contains("attention  the default host: the document has /api/v2,")
        );
    }
    edit(&out.path("api.yaml"), "/v1", "/v2");
    assert!(out.update(&document).ends_with("no changes"));
}

#[test]
fn a_moved_server_and_a_renamed_key_need_attention_until_the_user_follows() {
    let old = mail(json!({ "/mail": post("send") }));
    let out = Out::of(old.to_string());
    let newer = tree(&old.to_string().replace("/v1", "/v2").replace("X-Key", "X-Token"));
    for _ in 0..2 {
        let printed = out.update(&newer);
        assert!(
            printed
                .contains("attention  the default host: the document has https://example.com/v2")
        );
        assert!(printed.contains("has the header x-token, but api.yaml has the header x-key"));
    }
    edit(&out.path("api.yaml"), "/v1", "/v2");
    edit(&out.path("api.yaml"), "X-Key", "X-Token");
    assert!(out.update(&newer).ends_with("no changes"));
}

#[test]
fn a_host_of_the_users_own_is_mentioned_only_when_the_documents_moves() {
    let old = mail(json!({ "/mail": post("send") }));
    let out = Out::of(old.to_string());
    edit(&out.path("api.yaml"), "example.com", "staging.example.com");
    assert!(out.update(&old).ends_with("no changes"));
    let newer = tree(&old.to_string().replace("/v1", "/v2"));
    assert!(out.update(&newer).contains("\nattention "));
    assert!(out.update(&newer).ends_with("no changes"));
}

#[test]
fn only_is_remembered_until_another_is_given() {
    let out = Out::new();
    out.import(zoo(), &["tickets"]).unwrap();
    assert!(out.import(zoo(), &[]).unwrap().contains("(--only tickets)"));
    assert_eq!(out.ids().len(), 2);
    out.import(zoo(), &["*"]).unwrap();
    out.import(zoo(), &[]).unwrap();
    assert_eq!(out.ids().len(), 8);
}

#[test]
fn an_edited_or_missing_imported_file_stops_the_import() {
    let out = Out::of(zoo());
    edit(&out.path("imported/operations.yaml"), "method: GET", "method: PUT");
    assert!(out.import(zoo(), &[]).unwrap_err().contains("operations.yaml was edited"));
    fs::remove_file(out.path("imported/operations.yaml")).unwrap();
    assert!(out.import(zoo(), &[]).unwrap_err().contains("names of the last import"));
    fs::remove_dir_all(out.path("imported")).unwrap();
    out.import(zoo(), &[]).unwrap();
}

#[test]
fn a_stored_spec_keeps_its_names_and_its_record() {
    for (fixture, verdict, count) in [("c0f1124", "notice ", 3), ("import-1", "attention ", 2)] {
        let stored = stored_folder(fixture);
        let mut newer = tree(&fs::read_to_string(stored.path().join("mail.yaml")).unwrap());
        newer["paths"]["/mail"]["post"]["operationId"] = "send".into();
        newer["paths"]["/other"] = post("other");
        newer["servers"][0]["url"] = "https://example.com/v2".into();
        let out = Out::new();
        for name in ["api.yaml", "imported"] {
            fs::rename(stored.path().join("spec").join(name), out.path(name)).unwrap();
        }
        let printed = out.update(&newer);
        assert!(printed.lines().last().unwrap().starts_with(verdict), "{printed}");
        assert_eq!(out.ids()[..2], ["mail.post", "mail.post_stream"]);
        assert_eq!(out.ids().len(), count);
    }
}
