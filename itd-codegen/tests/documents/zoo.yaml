# Each way in which a document can be awkward, once. zoo.rs calls the client that it gives.
openapi: 3.1.0
info: { title: Zoo API (beta), version: "1" }
servers:
  - { url: "https://{region}.example.com/v1", variables: { region: { default: eu } } }
security: [{ Bearer: [] }]
paths:
  /animals:
    get:
      operationId: listAnimals
      tags: [Animals]
      summary: Lists the animals.
      parameters:
        - { name: sort, in: query, allowEmptyValue: true, schema: { enum: [asc, ASC, "-asc", "+1", ""] } }
        - { name: ids, in: query, explode: false, schema: { type: array, items: { type: integer } } }
        - name: born
          in: query
          style: deepObject
          schema: { type: object, properties: { gt: { type: integer } } }
        - { name: Accept, in: header, schema: { type: string } }
      responses:
        "200":
          content:
            application/json: { schema: { type: array, items: { $ref: "#/components/schemas/Animal" } } }
        default: { $ref: "#/components/responses/Problem" }
    post:
      operationId: addAnimal
      tags: [Animals]
      requestBody:
        content: { application/json: { schema: { $ref: "#/components/schemas/Animal" } } }
      responses: { "204": { description: Added. } }
  /keepers/{id}:
    parameters: [{ name: id, in: path, required: true, schema: { type: integer } }]
    get:
      security: [{ UrlKey: [] }]
      responses:
        "200": { content: { application/json: { schema: { $ref: "#/components/schemas/Keeper" } } } }
    post:
      security: [{ Login: [] }]
      requestBody:
        content:
          application/x-www-form-urlencoded:
            schema:
              properties:
                id: { type: string }
                notes: { type: object, additionalProperties: { type: string } }
            encoding: { notes: { style: deepObject, explode: true } }
      responses: { "200": { content: { text/plain: { schema: { type: string } } } } }
    trace:
      responses: { "200": { description: An echo. } }
  /tickets/day:
    get: { operationId: buy, tags: [Tickets], responses: { "204": { description: None. } } }
  /tickets/year:
    get: { operationId: buy, tags: [Tickets], responses: { "204": { description: None. } } }
  /guide:
    post:
      operationId: guide/ask
      security: []
      requestBody:
        required: true
        content:
          application/json:
            schema: { required: [text], properties: { text: { type: string }, stream: { type: boolean } } }
      responses:
        "200":
          content:
            application/json: { schema: &answer { required: [text], properties: { text: { type: string } } } }
            text/event-stream: { schema: *answer }
components:
  securitySchemes:
    Bearer: { type: http, scheme: bearer }
    Login: { type: http, scheme: basic }
    UrlKey: { type: apiKey, in: query, name: key }
  responses:
    Problem:
      content:
        application/json: { schema: { required: [reason], properties: { reason: { type: string } } } }
  schemas:
    Animal:
      oneOf: [{ $ref: "#/components/schemas/Cat" }, { $ref: "#/components/schemas/Bird" }]
      discriminator:
        propertyName: kind
        mapping: { cat: "#/components/schemas/Cat", bird: "#/components/schemas/Bird" }
    Named:
      required: [name]
      properties: { name: { type: string } }
    Cat:
      allOf:
        - $ref: "#/components/schemas/Named"
        - properties: { lives: { type: integer } }
    Bird:
      allOf:
        - $ref: "#/components/schemas/Named"
        - properties: { flies: { type: boolean } }
    Keeper:
      required: [boss, phone, email]
      properties:
        boss: { anyOf: [{ $ref: "#/components/schemas/Keeper" }, { type: "null" }] }
        phone: { type: string, nullable: true }
        email: { type: [string, "null"] }
        shift: { anyOf: [{ type: string }, { type: integer }] }
        wards: { type: array, items: { oneOf: [{ $ref: "#/components/schemas/Animal" }, { type: "null" }] } }
        home: { properties: { type: { type: string } } }
        badge: { $ref: "https://example.com/badge.yaml" }
