name: meilisearch
hosts: { api: https://meilisearch.invalid }
credentials: { key: bearer }
defaults: { auth: key, error: Problem }
paginations:
  by_offset: { scheme: offset, param: offset, total: total }
  by_cursor: { scheme: cursor, param: from, next: next }
  by_number: { scheme: page, param: page, total: totalHits }
operations:
  indexes.create: { method: POST, path: /indexes, body: { uid: string }, response: Queued }
  documents.add: { method: POST, path: "/indexes/{index}/documents", body: list<Book>, response: Queued }
  documents.update:
    method: PUT
    path: /indexes/{index}/documents
    body: text
    content_type: text/csv
    response: Queued
  documents.list:
    method: GET
    path: /indexes/{index}/documents
    query: { limit: integer?, fields: { type: list<string>?, style: comma } }
    pagination: by_offset
    response: { at: results, type: list<Book> }
  documents.search:
    method: POST
    path: /indexes/{index}/search
    retry: safe
    body: { q: string, hitsPerPage: integer?, page: integer? }
    pagination: by_number
    response: { at: hits, type: list<Book> }
  tasks.get: { method: GET, path: "/tasks/{uid}", params: { uid: integer }, response: Task }
  tasks.list:
    method: GET
    path: /tasks
    query: { limit: integer?, statuses: { type: list<Status>?, style: comma } }
    pagination: by_cursor
    response: { at: results, type: list<Task> }
models:
  Book: { fields: { id: integer, title: string?, year: integer? } }
  Queued: { fields: { taskUid: integer } }
  Task: { fields: { uid: integer, status: Status, enqueuedAt: timestamp, error: Problem? } }
  Status: { enum: [enqueued, processing, succeeded, failed, canceled] }
  Problem: { fields: { message: string, code: string, type: { type: Fault, name: fault } } }
  Fault: { enum: [invalid_request, internal, auth, system] }
