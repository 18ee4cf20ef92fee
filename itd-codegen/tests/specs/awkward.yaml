# Names, texts and shapes that are hard to turn into Rust. `cargo xtask samples` compiles the crate
# that this generates, and runs awkward.rs against it.
name: awk-ward2
doc: |
  # Not a heading, <b>not bold</b>, [not a link] and [`NotAnItem`]. See https://example.com/a_b.

  ```
  compile_error!("not a doc test");
  ```

      panic!("nor is this");

  - an item
  that goes on lazily
  1. Tabs	and */ "quotes" \ {braces} `un`balanced` ftp://example.com Кириллица 🦀
  > not a quote
  ===

hosts:
  api: https://api.example.com/v2
  second-host: { url: "https://other.example.com", limit_headers: false }
static_headers:
  X-Quote: 'say "hi" \ {now}'
credentials:
  type: bearer
  build: { header: Authorization, prefix: "Token " }
  2fa-code: { header: X-Code }
  unused: { header: X-Unused }

errors:
  code: $.faults.0."id"
  echo: []
  cases: { at: type, is: 'a "b" \', message: "{$.a/b} \\ {type}" }

rate_limit:
  window: 1500ms
  limit_header: RateLimit-Limit
  remaining_header: RateLimit-Remaining
  reset_header: { name: RateLimit-Reset, unit: epoch }
  counting: sliding
  wait_header: { name: X-Wait, unit: epoch_milliseconds }
  bucket_header: X-Bucket
  scope_header: { name: X-Scope, values: { 'a "b" \\': host } }
  refused_with: [420, { status: 403, when: limited }]
  final_codes: ['"*/', "`"]
buckets:
  self: { limit: 4294967295, window: 1d, doc: "```" }
  2nd-bucket: { limit: 1000, concurrency: 1, per: [type, "{client}"] }
  all: { limit: 1000, burst: 500 }
  default: { limit: 1000 }
ceilings:
  fn: { scope: account, limits: { 1s: 1000 }, operations: [upload] }

scopes:
  mod: { params: [client, number], credentials: [2fa-code], doc: "[mod]" }
  bare: { params: [number] }
defaults:
  params: { client: Id, number: integer }

operations:
  upload:
    method: POST
    path: /upload
    bucket: all
    cost: files
    multipart: { files: list<file>, "имя файла": { type: string?, name: label }, sizes: list<integer>?, extra: file? }
    response: none
  aux.get: { method: GET, path: /aux, bucket: all }
  aux.con.deep.nul.get: { method: GET, path: /aux/nul, bucket: all }
  close: { method: DELETE, path: /, bucket: self, cost: 2, auth: type, response: string? }
  new: { method: HEAD, path: /new, host: second-host, auth: build?, response: none }
  2fa.self: { method: GET, path: "/2fa/{self}.{type}", response: Self }
  type.type.type: { method: PUT, path: /type, body: list<number>, response: map<list<number>> }
  models.result: { method: PUT, path: /result, body: Result, response: Result }
  std.option: { method: PUT, path: /option, body: Option, response: Option | null }
  std.default: { method: POST, path: /default, body: {}, response: list<Vec> = empty }
  std.clone: { method: POST, path: /clone, body: D, response: S }
  std.resource: { alias_of: std.clone }
  std.next: { method: OPTIONS, path: /next, response: boolean }
  std.len: { method: GET, path: /len, response: number }
  lookups.call: { method: POST, path: /call, body: Shape, response: Shape }
  tables.error: { method: GET, path: /error, envelope: data, response: Error }
  tables.open: { method: GET, path: /open, envelope: data, response: D }
  tables.put:
    method: PUT
    path: /open
    body: { d: string?, whole: D? }
    response: { type: D, assume: { d: "{d}" } }
  tables.either: { method: GET, path: /either, response: list<Either> }
  serde.string: { method: GET, path: /string, envelope: data }

  keywords.fn:
    method: PATCH
    path: /keywords/{match}
    query:
      type: list<Kind>?
      timeout: integer = -5
      filter[a b]: string?
      2nd: Level = below
      since: timestamp?
      ratio: number = 3.14159265358979
      foo: boolean?
      key: secret?
    headers:
      X-Trace-Id: integer?
    body:
      self: string
      gen: number? | null
      async: number?
      form: list<list<number>>?
      new: string = say "hi"
      into: secret? | null
      keys: list<map<secret>>?
      is_ready: boolean = true
      to_do: map<Kind => Id> = empty
      client: json?
      reply: string | null
    response: none

  many.arguments:
    method: POST
    path: /many
    body: { a: integer, b: number, c: boolean, d: string, e: secret, f: timestamp, g: cursor, h: json, i: list<Id>, j: map<string>, k: Count }

  pages.numbers:
    method: GET
    path: /numbers
    query: { p: integer = 0 }
    pagination: { scheme: page, param: p, first: 0 }
    response: list<integer>
  pages.search:
    method: POST
    path: /search
    retry: safe
    body: { after: cursor? }
    pagination: { scheme: cursor, param: after, next: result.next, unique_by: $ }
    response: { at: result.hits, type: list<Id>, beside: Page }
  pages.items:
    method: GET
    path: /items
    pagination: { scheme: offset, param: offset, total: n, unique_by: id }
    response: { at: items, type: list<Node> }
  pages.tags: { method: GET, path: /tags, pagination: { scheme: page, param: p }, response: list<Tag> }
  pages.unique_tags:
    method: GET
    path: /unique-tags
    pagination: { scheme: page, param: p, unique_by: [id, name] }
    response: list<Tag>
  pages.stream: { method: GET, path: /stream, stream: sse, query: { open: boolean? }, response: Shape }

  mod.get: { method: GET, path: "/m/{client}/{number}", scope: mod, auth: 2fa-code, bucket: 2nd-bucket }
  deep.er.get: { method: GET, path: "/m/{client}/{number}/{id}", scope: mod, auth: [type, 2fa-code] }
  bare.get: { method: GET, path: "/bare/{number}", scope: bare }

models:
  Id: { id: string, accepts: [Count] }
  Count: { id: integer, accepts: [Small] }
  Small: { id: integer }
  Kind:
    enum: { unknown: unknown, self: self, 3d: 3-D, empty: "", moss: мох, quote: 'a"`b' }
  Level: { enum: { below: -1, err: 0, max: 9223372036854775807 } }

  Self: { fields: { self: Self?, Crate: string?, имя: { type: string, name: name } } }
  Result:
    fields: { ok: Option?, default: integer = 7, new: Kind = moss, unknown: number = 2, null: boolean? | null }
  Option: { union: { none: boolean, some: Result, self: list<Option>, 2nd: number } }
  Vec: { fields: { box: list<Vec>, flag: boolean } }
  D: { keep_unknown: true, fields: { d: { type: string = x, also: [s.d, D] } } }
  S: { also_in: inner, fields: { s: S?, wire: Wire? } }
  Wire: { fields: {} }
  Error: { fields: { data: string, message: string? } }
  Page: { fields: { took: number } }
  Node: { fields: { id: integer?, edge: Edge? } }
  Tag: { fields: { id: string, name: string? } }
  Edge: { fields: { to: Node } }

  Shape:
    union:
      circle: { type: Size, when: { kind: circle } }
      square: { type: Size, when: { kind: square, v: 2 } }
      group: Group
  Size: { fields: { size: number } }
  Group: { fields: { first: Shape, rest: list<Shape> = empty } }

  Either: { union: { count: Counted, word: Worded, any: json } }
  Counted: { fields: { object: string, value: integer?, at: list<number>? } }
  Worded: { fields: { object: string, value: string } }
