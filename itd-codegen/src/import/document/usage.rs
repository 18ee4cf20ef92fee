//! Which way each schema travels. It decides how strict a model is, and what it must tell apart.

use std::collections::HashSet;

use super::{Document, MediaKind, NodeId, Operation, Schema};

/// The nodes that each kind of root leads to, in the whole document. So a model is the same
/// whichever operations are picked.
#[derive(Default)]
pub(crate) struct Usage {
    in_forms: HashSet<NodeId>,
    sent_otherwise: HashSet<NodeId>,
    received: HashSet<NodeId>,
}

impl Usage {
    pub(crate) fn of<'a>(document: Document<'a>, operations: &[Operation<'a>]) -> Self {
        let mut usage = Self::default();
        for Operation { node, item, .. } in operations {
            for parameters in [node, item].into_iter().filter_map(|owner| owner.get("parameters")) {
                document.reach(parameters, &mut usage.sent_otherwise);
            }
            let body = node.get("requestBody").and_then(|body| document.resolve(body).ok());
            for (name, media) in body.into_iter().flat_map(|body| body.under("content")) {
                match MediaKind::of(name) {
                    MediaKind::Form => document.reach(media, &mut usage.in_forms),
                    _ => document.reach(media, &mut usage.sent_otherwise),
                };
            }
            if let Some(replies) = node.get("responses") {
                document.reach(replies, &mut usage.received);
            }
        }
        usage
    }

    pub(crate) fn is_sent(&self, schema: &Schema<'_>) -> bool {
        schema.is_within(&self.in_forms) || schema.is_within(&self.sent_otherwise)
    }

    pub(crate) fn is_received(&self, schema: &Schema<'_>) -> bool {
        schema.is_within(&self.received)
    }

    pub(crate) fn is_only_in_forms(&self, schema: &Schema<'_>) -> bool {
        schema.is_within(&self.in_forms)
            && !schema.is_within(&self.sent_otherwise)
            && !self.is_received(schema)
    }
}
