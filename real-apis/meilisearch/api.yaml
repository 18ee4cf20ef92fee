name: meilisearch
include: imported/index.yaml
hosts: { api: https://meilisearch.invalid }
credentials: { key: bearer }
paginations:
  by_offset: { scheme: offset, param: offset, total: total }
  by_cursor: { scheme: cursor, param: from, next: next }
  by_number: { scheme: page, param: page, total: totalHits }
rules:
  - { match: { id: [documents.list, documents.fetch] }, pagination: by_offset, items: results }
  - { match: { id: documents.search }, pagination: by_number, items: hits, retry: safe }
  - { match: { id: tasks.list }, pagination: by_cursor, items: results }
