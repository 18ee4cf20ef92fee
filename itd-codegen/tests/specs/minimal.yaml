# No models, credentials or optional values: the generated code must import nothing that it lacks
# a use for.
name: acme
hosts:
  api: https://api.example.com
buckets:
  default: { limit: 150 }
operations:
  posts.get:
    method: GET
    path: /api/posts/{postId}
