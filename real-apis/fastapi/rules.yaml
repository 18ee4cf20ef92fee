
# What the user adds to api.yaml.
rules:
  - match: { path: /books, method: GET }
    pagination: { scheme: link, next: next, total: total }
    items: books
  - match: { path: /books/search }
    pagination: { scheme: cursor, param: after, next: next, total: total }
    items: books
    retry: safe
