//! What other Zenoh programs may do at a backend.
//!
//! A backend routes between all that are connected to it. With no rules, any of them could publish
//! a state of its own, answer in the backend's name, or read what mirrors are sent.

use serde_json::{Value, json};

use crate::wire::key;

/// Zenoh's `access_control` for the backend of the cluster called `name`. What is not listed is denied.
pub(super) fn rules(name: &str) -> Value {
    let everything = || "**".to_owned();
    let allowed = [
        // Anyone may ask and subscribe, since all that matters is what is then passed on.
        ("ingress", "query", everything()),
        ("ingress", "declare_subscriber", everything()),
        ("ingress", "put", key(name, "up/*")),
        // Nobody else's replies get in, and Zenoh gives a reply only to whoever has asked.
        ("egress", "reply", everything()),
        ("egress", "put", key(name, "state")),
        ("egress", "declare_queryable", key(name, "*")),
        ("egress", "declare_subscriber", key(name, "up/*")),
    ];
    let rules = allowed.map(|(flow, message, key)| {
        json!({
            "id": format!("{flow} {message}"),
            "permission": "allow",
            "flows": [flow],
            "messages": [message],
            "key_exprs": [key],
        })
    });
    let ids: Vec<_> = rules.iter().map(|rule| &rule["id"]).collect();
    json!({
        "enabled": true,
        "default_permission": "deny",
        "rules": rules,
        "subjects": [{ "id": "anyone" }],
        "policies": [{ "rules": ids, "subjects": ["anyone"] }],
    })
}
