# A few calls of Meilisearch. After an edit, import it again and run `cargo xtask codegen`.
openapi: 3.1.0
info: { title: Meilisearch, version: "1" }
servers: [{ url: "https://meilisearch.invalid" }]
security: [{ key: [] }]
paths:
  /indexes:
    post:
      operationId: indexes.create
      requestBody:
        required: true
        content:
          application/json:
            schema: { type: object, required: [uid], properties: { uid: { type: string } } }
      responses: &queued
        "202": { content: { application/json: { schema: { $ref: "#/components/schemas/Queued" } } } }
        4XX: &problem { content: { application/json: { schema: { $ref: "#/components/schemas/Problem" } } } }
  /indexes/{index}/documents:
    post:
      operationId: documents.add
      requestBody:
        required: true
        content:
          application/json:
            schema: &books { type: array, items: { $ref: "#/components/schemas/Book" } }
      responses: *queued
    put:
      operationId: documents.update
      requestBody: { content: { text/csv: { schema: { type: string } } } }
      responses: *queued
    get:
      operationId: documents.list
      parameters:
        - &limit { name: limit, in: query, schema: { type: integer } }
        - { name: offset, in: query, schema: { type: integer } }
        - { name: fields, in: query, explode: false, schema: { type: array, items: { type: string } } }
      responses: &some_books
        "200":
          content:
            application/json:
              schema: { required: [results], properties: { results: *books, total: { type: integer } } }
        4XX: *problem
  /indexes/{index}/documents/fetch:
    post:
      operationId: documents.fetch
      requestBody:
        required: true
        content: { application/json: { schema: { $ref: "#/components/schemas/Fetch" } } }
      responses: *some_books
  /indexes/{index}/search:
    post:
      operationId: documents.search
      requestBody:
        required: true
        content:
          application/json:
            schema:
              required: [q]
              properties: { q: { type: string }, hitsPerPage: { type: integer }, page: { type: integer } }
      responses:
        "200":
          content:
            application/json:
              schema: { required: [hits], properties: { hits: *books, totalHits: { type: integer } } }
        4XX: *problem
  /tasks:
    get:
      operationId: tasks.list
      parameters:
        - *limit
        - { name: from, in: query, schema: { type: integer } }
        - name: statuses
          in: query
          explode: false
          schema: { type: array, items: { $ref: "#/components/schemas/Status" } }
      responses:
        "200":
          content:
            application/json:
              schema:
                required: [results]
                properties:
                  results: { type: array, items: { $ref: "#/components/schemas/Task" } }
                  next: { type: [integer, "null"] }
        4XX: *problem
  /tasks/{uid}:
    get:
      operationId: tasks.get
      parameters: [{ name: uid, in: path, required: true, schema: { type: integer } }]
      responses:
        "200": { content: { application/json: { schema: { $ref: "#/components/schemas/Task" } } } }
        4XX: *problem
components:
  securitySchemes:
    key: { type: http, scheme: bearer }
  schemas:
    Book:
      required: [id]
      properties: { id: { type: integer }, title: { type: string }, year: { type: integer } }
    Fetch:
      properties: { offset: { type: integer }, limit: { type: integer } }
    Queued:
      required: [taskUid]
      properties: { taskUid: { type: integer } }
    Task:
      required: [uid, status, enqueuedAt, error]
      properties:
        uid: { type: integer }
        status: { $ref: "#/components/schemas/Status" }
        enqueuedAt: { type: string, format: date-time }
        error: { oneOf: [{ type: "null" }, { $ref: "#/components/schemas/Problem" }] }
    Status: { enum: [enqueued, processing, succeeded, failed, canceled] }
    Problem:
      required: [message, code, type]
      properties:
        message: { type: string }
        code: { type: string }
        type: { $ref: "#/components/schemas/Fault" }
    Fault: { enum: [invalid_request, internal, auth, system] }
