//! What other Zenoh programs may do at a backend.
//!
//! A backend routes between all the programs that are connected to it. With no rules, any of them
//! could publish a state of its own, answer in the backend's name, or read what mirrors are sent.

use serde_json::{Value, json};

use crate::wire::key;

/// The key expression that matches every key.
const ANY_KEY: &str = "**";

/// A rule that lets one kind of Zenoh message pass in one direction.
fn allow(flow: &str, message: &str, key_expression: &str) -> Value {
    json!({
        "id": format!("{flow} {message}"),
        "permission": "allow",
        "flows": [flow],
        "messages": [message],
        "key_exprs": [key_expression],
    })
}

/// Zenoh's `access_control` for the backend of `cluster`. Whatever is not listed is denied.
pub(crate) fn access_control(cluster: &str) -> Value {
    let uplinks = key(cluster, "up/*");
    let rules = [
        // Anyone may ask and subscribe, since all that matters is what is then passed on.
        allow("ingress", "query", ANY_KEY),
        allow("ingress", "declare_subscriber", ANY_KEY),
        allow("ingress", "put", &uplinks),
        // Nobody else's replies get in, and Zenoh gives a reply only to whoever has asked.
        allow("egress", "reply", ANY_KEY),
        allow("egress", "put", &key(cluster, "state")),
        allow("egress", "declare_queryable", &key(cluster, "*")),
        allow("egress", "declare_subscriber", &uplinks),
    ];
    let rule_ids: Vec<_> = rules.iter().map(|rule| &rule["id"]).collect();
    json!({
        "enabled": true,
        "default_permission": "deny",
        "rules": rules,
        "subjects": [{ "id": "anyone" }],
        "policies": [{ "rules": rule_ids, "subjects": ["anyone"] }],
    })
}
