//! From the keys of a spec to the checked model. Nothing else rejects a spec.
//!
//! After an error each step goes on with what it has, so that one run finds them all. The model
//! is kept only if there were none.

mod bodies;
mod costs;
mod counters;
mod credentials;
mod cycles;
mod errors;
mod fields;
mod generated;
mod http;
mod idle_limits;
mod limit_routes;
mod limits;
mod models;
mod names;
mod operations;
mod paging;
mod params;
mod replies;
mod reply_fields;
mod responses;
mod routes;
mod shadows;
mod signals;
mod socket;

use itd_limiter::{Host, Router};

pub(crate) use self::idle_limits::report_idle_limits;
pub(crate) use self::limit_routes::report_stars;
use self::names::Claims;
pub(crate) use self::shadows::report_shadowed;
use crate::diagnostics::{At, FileOffset, Report};
use crate::model::{Api, Credential, Ident, Namespace, Scope};
use crate::parse::format::{Key, Spec};

/// The word that takes back a default.
const NONE: &str = "none";

/// Gives the model if neither this step nor an earlier one has reported anything.
pub(crate) fn check(spec: &Spec, report: &mut Report) -> Option<Api> {
    let api = Checker { spec, report }.api();
    api.filter(|_| report.is_clean())
}

struct Checker<'a> {
    spec: &'a Spec,
    report: &'a mut Report,
}

fn doc(text: &Key<String>) -> String {
    text.as_ref().map_or("", |text| text.trim()).to_owned()
}

/// Documentation that ends with the reason for a deprecation, so that every reader of it sees that.
fn doc_with(text: &Key<String>, deprecated: &Key<String>) -> String {
    let reason = deprecated.as_ref().map(|reason| format!(" Deprecated: {}", reason.trim()));
    (doc(text) + &reason.unwrap_or_default()).trim().to_owned()
}

fn copied<T: Copy>(key: &Key<T>) -> Option<T> {
    key.as_deref().copied()
}

/// An operation's own setting or the default one, unless that is `none`.
fn setting<'a>(own: &'a Key<String>, default: &'a Key<String>) -> Option<&'a At<String>> {
    own.as_ref().or(default.as_ref()).filter(|word| word.value != NONE)
}

impl Checker<'_> {
    fn api(&mut self) -> Option<Api> {
        let spec = self.spec;
        let client = self.client();
        let mut hosts = self.hosts();
        let headers = self.static_headers(&spec.static_headers, &mut Claims::default());
        let credentials = self.credentials(&mut hosts);
        let default_auth = self.auth(&spec.defaults.auth);
        let scopes = self.scopes(&credentials);
        let mut operations = self.operations();
        let errors = self.errors();
        let (buckets, bucket_notes) = self.buckets().into_iter().unzip();
        let (ceilings, ceiling_notes) = self.ceilings().into_iter().unzip();
        let mut limits = self.limits(hosts, buckets, ceilings, &errors);
        limits.routes = self.limit_routes(&limits);
        let router = Router::new(&limits);
        let models = self.models();
        for operation in &mut operations {
            self.reply_fields(operation, &models);
            self.inherit_route(operation, &router);
            self.check_costs(operation, &limits, &models);
            self.counter_keys(operation, &limits, &models);
        }
        let mut api = Api {
            name: spec.name.as_deref()?.clone(),
            client: client?,
            doc: doc(&spec.doc),
            headers,
            credentials,
            default_auth,
            errors,
            routes: limits.routes.clone(),
            proxy_max_wait: copied(&spec.rate_limit.proxy_max_wait),
            limits,
            bucket_notes,
            ceiling_notes,
            scopes,
            operations,
            models,
        };
        api.limits.routes = limits::routes(&api);
        Some(api)
    }

    /// Reports a top-level key that is absent or has nothing under it.
    fn require_some(&mut self, key: &str, is_empty: bool, example: &str) {
        let keys = &self.spec.keys;
        if is_empty && (keys.at(key).is_some() || !keys.meant(key)) {
            let hint = format!("under `{key}:` add one such as `{example}`");
            self.report.error(
                keys.at(key).unwrap_or_default(),
                format!("the spec has no {key}"),
                hint,
            );
        }
    }

    fn client(&mut self) -> Option<Ident> {
        self.spec.keys.require("name", FileOffset::default(), self.report);
        let name = self.spec.name.as_ref()?;
        let is_word = |word: &str| {
            !word.is_empty() && word.bytes().all(|b| b.is_ascii_lowercase() || b.is_ascii_digit())
        };
        if !name.starts_with(char::is_alphabetic)
            || !name.split(['-', '_']).all(is_word)
            || name.len() > 60
        {
            let hint = "use up to 60 of `a-z` and `0-9`, a letter first, with `-` between words";
            self.report.error(name.at, format!("`{}` cannot name a crate", name.value), hint);
            return None;
        }
        Ident::new(&format!("{} client", name.value), Namespace::Root)
    }

    fn hosts(&mut self) -> Vec<Host> {
        self.require_some("hosts", self.spec.hosts.is_empty(), "api: https://api.example.com");
        let hosts = self.spec.hosts.iter().filter_map(|(name, host)| {
            self.plain_name(&name);
            let url = self.base_url(host.url.as_ref()?)?;
            let reads = copied(&host.limit_headers).or(copied(&self.spec.rate_limit.limit_headers));
            Some(Host::new(name.value, url).limit_headers(reads.unwrap_or(true)))
        });
        hosts.collect()
    }

    fn scopes(&mut self, credentials: &[Credential]) -> Vec<Scope> {
        let mut methods = Claims::default();
        let scopes = self.spec.scopes.iter().map(|(name, scope)| {
            self.declare(&name, Namespace::Client, &mut methods);
            let mut arguments = Claims::default();
            let params = scope.params.iter().filter_map(|param| {
                let field = self.path_param(param, self.spec.defaults.params.get(param))?;
                arguments.claim_ident(&field.ident, param, self.report);
                Some(field)
            });
            let params = params.collect();
            for name in &scope.credentials {
                self.spec.credentials.find("credential", name, self.report);
                if let Some(credential) = credentials.iter().find(|known| known.name == name.value)
                {
                    arguments.claim_ident(&credential.ident, name, self.report);
                }
            }
            let credentials = scope.credentials.iter().map(|name| name.value.clone()).collect();
            Scope { name: name.value, doc: doc(&scope.doc), params, credentials }
        });
        scopes.collect()
    }
}
