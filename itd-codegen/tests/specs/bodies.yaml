# Every way of sending a value.
name: bodies
hosts:
  api: https://api.example.com
buckets:
  default: { limit: 1000 }
  sends: { limit: 1, window: 1m, per: ["{channel}"] }
  lookups: { limit: 3, window: 1m }
defaults:
  params: { index: integer }
operations:
  part: { method: PUT, path: "/parts/{index}", retry: idempotent, body: bytes }
  table: { method: PUT, path: /table, body: bytes, content_type: text/csv }
  render: { method: POST, path: /render, body: text }
  merge:
    method: PATCH
    path: /merge
    body: { name: string }
    content_type: application/merge-patch+json
  find:
    method: GET
    path: /find
    query:
      comma: { type: list<string>?, style: comma }
      space: { type: list<number>?, style: space }
      pipe: { type: list<string>?, style: pipe }
      brackets: { type: list<integer>?, style: brackets }
      deep: Card?
      flat: { type: Card?, style: flat }
      document: { type: json?, style: json }
      either: Choice?
  charge:
    method: POST
    path: /charge
    form:
      name: string? | null
      rate: number? | null
      pin: secret?
      tags: list<string>?
      cards: list<Card>?
      metadata: map<string>?
  save: { method: POST, path: /save, form: Card }
  attach:
    method: POST
    path: /attach
    multipart:
      card: Card
      choice: Choice
      sizes: { type: list<integer>, style: brackets }
  post:
    method: POST
    path: /post
    bucket: sends
    body:
      channel: string
      id: { type: NoteId, generate: uuid_v7 }
    response: { at: ok, type: boolean }
  forward:
    method: POST
    path: /forward
    body:
      notes: list<NoteId>
      ids: { type: "map<NoteId => string>", generate: { value: uuid_v4, for_each: notes } }
  wave: { method: POST, path: /wave, bucket: sends, query: { channel: string } }
  ring: { method: POST, path: /ring, bucket: sends, form: { channel: string } }
  show: { method: POST, path: /show, bucket: sends, multipart: { channel: string } }
  pay: { method: POST, path: /pay, bucket: sends, body: Card, per: { channel: number } }
  whisper: { method: POST, path: "/users/{user}", bucket: sends, per: { channel: user } }
  lookUp:
    method: GET
    path: /lookup
    bucket: lookups
    query: { ids: { type: list<integer>, style: comma } }
    cost: ids
models:
  NoteId: { id: string }
  Card:
    fields: { number: string, networks: list<string>? }
  Choice:
    union: { name: string, card: Card }
