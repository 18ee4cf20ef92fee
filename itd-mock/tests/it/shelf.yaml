name: shelf
hosts:
  api: https://shelf.invalid
credentials:
  key: { header: x-api-key }
rate_limit:
  window: 10s
  limit_header: ratelimit-limit
  reset_header: { name: ratelimit-reset, unit: seconds }
  counting: fixed
  per: [key, "{shelfId}"]
buckets:
  default: { limit: 2 }
defaults:
  auth: key
operations:
  books.get:
    method: GET
    path: /shelves/{shelfId}/books/{bookId}
    response: Book
  books.count:
    method: GET
    path: /shelves/{shelfId}/books/count
    response: integer
  books.watch:
    method: GET
    path: /shelves/{shelfId}/events
    stream: sse
    response: Book
models:
  Book:
    fields: { title: string, pages: integer }
