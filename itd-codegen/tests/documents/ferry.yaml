# Shapes that a client can get wrong on the wire and still compile. ferry.rs calls its client.
openapi: 3.0.3
info: { title: Ferry, version: "1" }
servers: [{ url: "https://ferry.example.com/v2" }]
paths:
  /berths/{numbers}:
    get:
      operationId: berths.get
      parameters:
        - { name: numbers, in: path, required: true, schema: { type: array, items: { type: string } } }
        - { name: X-Decks, in: header, schema: { type: array, items: { type: integer } } }
      responses:
        "200": { content: { application/json: { schema: { $ref: "#/components/schemas/Berths" } } } }
  /tickets:
    post:
      operationId: tickets.issue
      security: [{ office: [tickets.write] }]
      requestBody:
        required: true
        content: &ticket { application/json: { schema: { $ref: "#/components/schemas/Ticket" } } }
      responses: { "201": { content: *ticket } }
    patch:
      operationId: tickets.amend
      requestBody:
        required: true
        content:
          application/json-patch+json: { schema: { type: object } }
          application/merge-patch+json: { schema: { type: object } }
      responses: &done { "204": { description: Done. } }
  /refunds:
    post:
      operationId: tickets.refund
      requestBody:
        required: true
        content:
          application/x-www-form-urlencoded:
            schema: { type: object, required: [sum], properties: { sum: { type: number, format: decimal } } }
      responses: *done
  /cargo:
    post:
      operationId: cargo.load
      requestBody:
        content: &cargo { application/json: { schema: { $ref: "#/components/schemas/Cargo" } } }
      responses: { "200": { content: *cargo } }
  /ramp:
    get:
      operationId: ramp.get
      responses:
        "200": { content: { application/json: { schema: { $ref: "#/components/schemas/Ramp" } } } }
  /speed:
    put:
      operationId: speed.limit
      requestBody: { content: { application/json: { schema: { type: integer, nullable: true } } } }
      responses: *done
  /log:
    get:
      operationId: log.export
      responses:
        "200": { content: { application/pdf: { schema: { type: string, format: binary } } } }
        "202": { content: { application/json: { schema: { $ref: "#/components/schemas/Job" } } } }
  /sailings/search:
    post:
      operationId: sailings.search
      requestBody:
        required: true
        content: { application/json: { schema: { $ref: "#/components/schemas/Search" } } }
      responses:
        "200":
          description: "A stream ends with `data: [DONE]`."
          content:
            application/json: { schema: { $ref: "#/components/schemas/Berths" } }
            text/event-stream: { schema: { $ref: "#/components/schemas/Job" } }
components:
  securitySchemes:
    office:
      type: oauth2
      flows: { clientCredentials: { tokenUrl: /token, scopes: { tickets.write: Issues tickets. } } }
  schemas:
    Berths:
      allOf:
        - { type: array, items: { type: object, required: [number], properties: { number: { type: string } } } }
        - { items: { type: object, properties: { taken: { type: boolean } } } }
    Ticket:
      type: object
      required: [id, fare]
      properties:
        id: { type: integer, format: uint64, readOnly: true }
        fare: { type: number, format: decimal }
        knots: { type: number }
        expires: { type: string, format: date-time }
        pin: { type: string, writeOnly: true }
        tariff: { type: string, enum: [1.10, 1.1, 2] }
        seat: { type: string, nullable: true }
        extras: { type: array, items: { $ref: "#/components/schemas/Extra" } }
    Extra:
      oneOf: [{ $ref: "#/components/schemas/Meal" }, { $ref: "#/components/schemas/Cabin" }]
      discriminator:
        propertyName: kind
        mapping:
          lunch: "#/components/schemas/Meal"
          dinner: "#/components/schemas/Meal"
          cabin: "#/components/schemas/Cabin"
    Meal:
      type: object
      required: [kind, price]
      properties:
        kind: { type: string }
        price: { type: number, format: decimal }
        voucher: { type: string, readOnly: true }
    Cabin: { type: object, required: [kind, beds], properties: { kind: { type: string }, beds: { type: integer } } }
    Cargo:
      type: object
      required: [class, tonnes]
      properties: { class: { type: string }, tonnes: { type: integer } }
      discriminator: { propertyName: class, mapping: { lorry: "#/components/schemas/Lorry" } }
    Lorry:
      allOf:
        - $ref: "#/components/schemas/Cargo"
        - { type: object, required: [axles], properties: { axles: { type: integer } } }
    Tanker:
      allOf:
        - $ref: "#/components/schemas/Lorry"
        - { type: object, properties: { fluid: { type: string } } }
    Pallet:
      allOf: [{ $ref: "#/components/schemas/Cargo" }]
    Ramp:
      type: object
      required: [state]
      properties: { state: { type: string } }
      oneOf: [{ $ref: "#/components/schemas/Raised" }, { $ref: "#/components/schemas/Lowered" }]
      discriminator:
        propertyName: state
        mapping: { up: "#/components/schemas/Raised", down: "#/components/schemas/Lowered" }
    Raised: { allOf: [{ $ref: "#/components/schemas/Ramp" }] }
    Lowered: { allOf: [{ $ref: "#/components/schemas/Ramp" }] }
    Job: { type: object, required: [job, eta], properties: { job: { type: string } } }
    Search: { type: object, properties: { port: { type: string }, stream: { type: boolean, nullable: true } } }
