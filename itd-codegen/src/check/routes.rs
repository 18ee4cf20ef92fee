//! Operations that share the route of another.

use std::collections::HashMap;

use super::Checker;
use crate::model::Operation;

impl Checker<'_> {
    /// Checks each `shares_route_with` among `checked`, the operations that are no aliases.
    pub(super) fn shared_routes(&mut self, checked: &HashMap<String, Operation>) {
        let all = &self.spec.operations;
        for (id, raw) in all.iter() {
            let Some(name) = &raw.shares_route_with else { continue };
            let Some(owner) = all.find("operation", name, self.report) else { continue };
            if owner.keys.meant("alias_of") || owner.keys.meant("shares_route_with") {
                let message = format!("`{}` has no route of its own", name.value);
                self.report.error(name.at, message, "name the operation that has the route");
            } else if let (Some(own), Some(owner)) =
                (checked.get(&id.value), checked.get(&name.value))
                && (own.method, &own.host, &own.path, &own.bucket)
                    != (owner.method, &owner.host, &owner.path, &owner.bucket)
            {
                let message = format!("`{}` has another route or bucket", name.value);
                self.report.error(name.at, message, "give both one method, host, path and bucket");
            }
        }
    }
}
