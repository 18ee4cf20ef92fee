//! What a spec says as its API changes: deprecations, and new uses of an old route.

use serde_json::Value;

use crate::support::{HEAD, load};

const VERIFY: &str = "operations:\n  mail.verify: { method: POST, path: /verify }\n";

#[test]
fn operations_may_share_a_route_and_differ_in_all_else() {
    let sharing = |id| {
        format!(
            "  {id}: {{ method: POST, path: /verify, shares_route_with: mail.verify, body: {{ {id}: string }} }}\n"
        )
    };
    let spec = load(format!("{HEAD}{VERIFY}{}{}", sharing("phone"), sharing("app"))).unwrap();
    let export: Value = serde_json::from_str(&spec.openapi()).unwrap();
    for (path, id) in
        [("/verify", "mail.verify"), ("/verify#phone", "phone"), ("/verify#app", "app")]
    {
        assert_eq!(export["paths"][path]["post"]["operationId"], id);
    }
    assert_eq!(spec.blueprint().routes[1].alias_of.as_deref(), Some("mail.verify"));
}

#[test]
fn a_shared_route_must_be_that_of_the_operation_named() {
    for (keys, expected) in [
        ("path: /verify, shares_route_with: mail.verfy", "did you mean `mail.verify`?"),
        ("path: /verify, shares_route_with: phone", "no route of its own"),
        ("path: /other, shares_route_with: mail.verify", "another route or bucket"),
        ("path: /verify, bucket: feed, shares_route_with: mail.verify", "another route or bucket"),
        ("path: /verify", "`shares_route_with`"),
    ] {
        let found = load(format!("{HEAD}{VERIFY}  phone: {{ method: POST, {keys} }}")).unwrap_err();
        assert!(found.to_string().contains(expected), "{found}");
    }
}

#[test]
fn a_deprecation_is_shown_and_breaks_nobody() {
    let old = format!("{HEAD}{VERIFY}");
    let new = old
        .replace("limit: 9", "limit: 9, deprecated: Nothing counts here.")
        .replace("/verify", "/verify, deprecated: Use the phone.");
    let (old, new) = (load(old).unwrap(), load(new).unwrap());
    let diff = old.diff(&new);
    assert!(!diff.is_breaking() && diff.to_string().contains("deprecated none -> Use"), "{diff}");
    assert!(new.operations_page().contains("Deprecated: Use the phone."));
    assert!(new.buckets_page().contains("Deprecated: Nothing counts here."));
    assert!(new.openapi().contains(r#""deprecated": true"#));
}
