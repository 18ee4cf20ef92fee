# No models, credentials, limits or optional values: the generated code must import nothing that it
# lacks a use for.
name: acme
hosts:
  api: https://api.example.com
operations:
  posts.get:
    method: GET
    path: /api/posts/{postId}
