//! The keys of a spec, as written. What they mean together is for the checker to judge.

use std::num::NonZeroU32;
use std::time::Duration;

use serde_json::{Value as Json, json};

use super::costs::{Cost, Route};
use super::credentials::{Credential, HttpAuth};
use super::limits::{Bucket, Ceiling, RateLimit};
use super::notation::Notation;
use super::rules::Rule;
use super::section::{self, Keys, define, words};
use super::shape::{Either, Map, Scalar, Shape};
use super::yaml::{Node, Value};
use crate::diagnostics::{At, Report};
use crate::model::{Generator, IdKind, Method, OnUnreadable, Retry, Style};

/// A key with one value.
pub(crate) type Key<T> = Option<At<T>>;
/// Names or places, each of which can be the site of an error.
pub(crate) type Words = Vec<At<String>>;

define! {
    /// One file. An included one has only the keys that hold things by name.
    Spec {
        /// The version of the spec format: 1.
        format: Key<NonZeroU32>,
        /// `acme` gives the crate `acme-api` with `AcmeClient`.
        name: Key<String>,
        /// The documentation of the crate.
        doc: Key<String>,
        /// Files with more of the spec, relative to this one.
        include: Words,
        /// The servers, by name. The first is the default.
        hosts: Map<Host>,
        /// Headers sent with every request.
        static_headers: Map<At<String>>,
        /// The secrets that requests carry: `bearer`, `basic`, or a header, query key, cookie or OAuth 2.
        credentials: Map<Either<HttpAuth, Credential>>,
        /// Where an error reply holds its parts.
        errors: Errors,
        /// How the server limits requests.
        rate_limit: RateLimit,
        /// Groups of operations that share one counter on the server. With none, there is no limit.
        buckets: Map<Bucket>,
        /// Limits that no header shows.
        ceilings: Map<Ceiling>,
        /// What requests are charged, by their method and path. An operation that names no bucket takes that of its route.
        routes: Vec<Route>,
        /// Handles that bind path parameters and credentials once, for many calls.
        scopes: Map<Scope>,
        /// The ways in which lists are paged, by name.
        paginations: Map<Pagination>,
        /// What holds for each operation that does not say otherwise.
        defaults: Defaults,
        /// Settings for many operations at once. For each key, the first rule that matches holds.
        rules: Vec<At<Rule>>,
        /// The operations, by id. `posts.get` becomes `client.posts().get()`.
        operations: Map<Operation>,
        /// The named types.
        models: Map<Model>,
    }
}

define! {
    Host or url, needs "url" {
        /// The scheme and host, with a path prefix if there is one.
        url: Key<String>,
        /// Whether to read the limit headers of its replies. Replaces `rate_limit.limit_headers`.
        limit_headers: Key<bool>,
    }
}

define! {
    Errors {
        /// The places of the code, best first.
        code: Key<Words>,
        /// The places of the message, best first.
        message: Key<Words>,
        /// The places of how long to wait, best first: a number, or a sentence.
        wait: Key<Words>,
        /// The places of complaints about single fields.
        fields: Key<Words>,
        /// The places where the server copies the request. They are removed from the error.
        echo: Key<Words>,
        /// A 2xx reply is an error if one of these places holds anything but `null`, `false` or an empty value.
        failed_if_set: Key<Words>,
        /// A 2xx reply is an error if one of these places holds `false`.
        failed_if_false: Key<Words>,
        /// The code by which the API's own clients know a refusal. The proxy gives it to its own 429s.
        refusal_code: Key<String>,
        /// Errors that come without a code or a message.
        cases: Key<Vec<ErrorCase>>,
    }
}

define! {
    ErrorCase, needs "at" "is" {
        /// The place that tells this error from others.
        at: Key<String>,
        /// The text at that place.
        is: Key<String>,
        /// The code, if the reply has none.
        code: Key<String>,
        /// The message, if the reply has none. `{place}` stands for the text at that place.
        message: Key<String>,
    }
}

define! {
    Scope {
        /// Its documentation.
        doc: Key<String>,
        /// The path parameters that the handle holds.
        params: Words,
        /// The credentials that the handle holds.
        credentials: Words,
    }
}

define! {
    Pagination, needs "scheme" {
        /// What the parameter holds: a cursor, a page number, or a count of items to skip. With
        /// `link` it holds a URL, from `next` or else from the `Link` header.
        scheme: Key<Scheme>,
        /// The parameter that picks a page. It joins the query, unless the operation or its body has it.
        /// With `link` it is `page_link` by default, and is not sent as a parameter.
        param: Key<String>,
        /// The first page (1 by default) or offset (0).
        first: Key<u32>,
        /// Where a reply holds the next cursor or URL.
        next: Words,
        /// Where a page's last item holds the next cursor, if the reply names none.
        last_item: Words,
        /// Where a reply says whether more pages follow.
        has_more: Words,
        /// Where a reply holds the count of all items.
        total: Words,
        /// The reply header that holds the count of all items.
        total_header: Key<String>,
        /// The fields that together tell an item from every other, or `$` for the item itself.
        /// A walk then drops repeats.
        unique_by: Words,
        /// Whether an item moves to the top when it changes. A walk then ends by reading the top again.
        moves_to_top: Key<bool>,
    }
}

define! {
    Defaults {
        /// The credentials to send. A `?` after one makes it optional.
        auth: Words,
        /// A key that may wrap a reply.
        envelope: Key<String>,
        /// The model of an error reply's body.
        error: Key<String>,
        /// The scope that operations are reached through.
        scope: Key<String>,
        /// The types of path parameters, wherever they appear.
        params: Map<Field>,
    }
}

define! {
    Operation {
        /// Its documentation.
        doc: Key<String>,
        /// Makes this another id for that operation. Only `doc` and `deprecated` may stand beside it.
        alias_of: Key<String>,
        /// Words by which rules find it.
        tags: Words,
        /// An operation with the same route and bucket, but other arguments or another reply.
        shares_route_with: Key<String>,
        /// Why it should no longer be used, and what to use.
        deprecated: Key<String>,
        /// The HTTP method.
        method: Key<Method>,
        /// The path, with `{name}` for each parameter.
        path: Key<String>,
        /// The host, if it is not the first.
        host: Key<String>,
        /// The bucket, if it is not `default`.
        bucket: Key<String>,
        /// For a `{name}` that its bucket is counted per, the parameter that stands for it here.
        per: Map<At<String>>,
        /// The units that a request takes: a number, a list argument with one for each item, or a way to work them out.
        cost: Key<Cost>,
        /// The other buckets that a request takes from, each with its cost.
        also: Map<At<Cost>>,
        /// The credentials to send, or `none`. A `?` after one makes it optional.
        auth: Words,
        /// The scope that it is reached through, or `none`.
        scope: Key<String>,
        /// Whether it may be repeated after a failure. By default only GET, HEAD and OPTIONS are.
        retry: Key<Retry>,
        /// How long an attempt may take, or a stream stay silent.
        timeout: Key<Duration>,
        /// The types of its path parameters. An undeclared one is a string.
        params: Map<Field>,
        /// Its query parameters.
        query: Map<Field>,
        /// The headers that the caller gives.
        headers: Map<Field>,
        /// The headers that it always sends.
        static_headers: Map<At<String>>,
        /// A header that gets a fresh UUID for each call, the same for all its attempts.
        idempotency_key: Key<String>,
        /// Its body: the fields of a JSON object, one type for all the JSON, `bytes` or `text`.
        body: Key<Either<Notation, Map<Field>>>,
        /// Fields that are put into the JSON body, each at its place and over what is there.
        body_overrides: Map<Field>,
        /// Its URL-encoded body: the fields, or one model that has them.
        form: Key<Either<Notation, Map<Field>>>,
        /// The media type of `bytes`, of `text` or of another kind of JSON.
        content_type: Key<String>,
        /// A list in its body that is sent in several requests if it is over its `max_items`.
        split: Key<String>,
        /// The parts of a multipart form.
        multipart: Map<Field>,
        /// The type of its reply: also `text`, `bytes`, or `none` to ignore it. The default is `json`.
        response: Key<Response>,
        /// The model of an error reply's body, or `none`.
        error: Key<String>,
        /// Whether a redirect is followed. By default it is an error.
        redirects: Key<Redirects>,
        /// Whether a 304 is a success, which gives `None`.
        not_modified: Key<bool>,
        /// Makes a 202 a `NotReady` error, with a body of this model or of `json`.
        not_ready: Key<String>,
        /// The data of the event that ends its stream.
        stream_end: Key<String>,
        /// A key that may wrap the reply, or `none`.
        envelope: Key<String>,
        /// How it is paged: a name from `paginations`, or the same keys in place.
        pagination: Key<Either<String, Pagination>>,
        /// Makes the reply a stream of events, whose data has the type of `response`.
        stream: Key<Stream>,
        /// How a stream that is a WebSocket is opened and kept alive.
        socket: Key<super::socket::Socket>,
    }
}

define! {
    Response or type_, needs "type" {
        /// The type of the value.
        type_: Key<Notation>,
        /// Where the reply holds it, best place first. `$` is the whole reply.
        at: Words,
        /// A model to read from the keys beside a page's items.
        beside: Key<String>,
        /// For a write, what stands in for each field that its reply may lack.
        assume: Map<Assumption>,
    }
}

define! {
    Assumption or value, needs "value" {
        /// A value of the field's type, or a parameter's name in braces.
        value: Key<Scalar>,
        /// Places in the reply. If one has a value, nothing is assumed.
        unless: Words,
    }
}

define! {
    Field or type_, needs "type" {
        /// `TYPE [?] [| null] [= DEFAULT] [-- DOC]`.
        type_: Key<Notation>,
        /// Its documentation.
        doc: Key<String>,
        /// Its name in Rust, if the one on the wire will not do.
        name: Key<String>,
        /// Where else a reply may hold it, best place first.
        also: Words,
        /// What becomes of a value or an element in a reply that does not fit.
        unreadable: Key<OnUnreadable>,
        /// Whether only the server sets it, so that requests leave it out.
        read_only: Key<bool>,
        /// The most items that the server takes in this list.
        max_items: Key<NonZeroU32>,
        /// The media types that the server takes for this file.
        mime: Words,
        /// How a list or an object is written in a query or a form.
        style: Key<Style>,
        /// The id that a key of a JSON body gets unless the caller gives one.
        generate: Key<Generate>,
    }
}

define! {
    Generate or value, needs "value" {
        /// The kind of id.
        value: Key<Generator>,
        /// A list in the same body. The field is then a map from each of its items to an id.
        for_each: Key<String>,
    }
}

define! {
    /// It has exactly one of `fields`, `enum`, `union` and `id`.
    Model {
        /// Its documentation.
        doc: Key<String>,
        /// Makes it an object with these keys.
        fields: Map<Field>,
        /// Whether the object keeps the keys that `fields` lacks.
        keep_unknown: Key<bool>,
        /// Inner objects in which a reply may hold the fields instead.
        also_in: Words,
        /// Makes it an open enum: a list of strings, or strings or integers by name.
        enum_: Key<Either<Words, Map<EnumValue>>>,
        /// Makes it one of these types, by name. The first that fits is taken.
        union: Map<Variant>,
        /// Makes it an id that cannot be mixed up with others.
        id: Key<IdKind>,
        /// Other ids that may be passed for this one.
        accepts: Words,
    }
}

define! {
    EnumValue or value, needs "value" {
        /// The string or integer on the wire.
        value: Key<Scalar>,
        /// Its documentation.
        doc: Key<String>,
    }
}

define! {
    Variant or type_, needs "type" {
        /// `TYPE [-- DOC]`.
        type_: Key<Notation>,
        /// Its documentation.
        doc: Key<String>,
        /// The keys and values that an object must have to be this variant.
        when: Map<Scalar>,
    }
}

pub(crate) enum Stream {
    Sse,
    WebSocket,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Scheme {
    Cursor,
    Page,
    Offset,
    Link,
}

pub(crate) enum Redirects {
    Follow,
}

words!(Stream, "kind of stream", "sse" => Sse, "websocket" => WebSocket);
words!(Scheme, "scheme", "cursor" => Cursor, "page" => Page, "offset" => Offset, "link" => Link);
words!(Redirects, "way with redirects", "follow" => Follow);
words!(Generator, "kind of generated id", "uuid_v4" => UuidV4, "uuid_v7" => UuidV7);
words!(
    Style, "style",
    "repeat" => Repeat, "comma" => Comma, "space" => Space, "pipe" => Pipe,
    "brackets" => Brackets, "flat" => Flat, "json" => Json
);
words!(OnUnreadable, "way with unreadable values", "fail" => Fail, "drop" => Drop, "set_aside" => SetAside);
words!(IdKind, "kind of id", "string" => String, "integer" => Integer);
words!(Retry, "retry class", "safe" => Safe, "idempotent" => Idempotent, "unsafe" => Unsafe);
words!(
    Method, "method",
    "GET" => Get, "HEAD" => Head, "OPTIONS" => Options,
    "POST" => Post, "PUT" => Put, "PATCH" => Patch, "DELETE" => Delete
);
