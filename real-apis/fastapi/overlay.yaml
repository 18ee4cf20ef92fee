overlay: 1.0.0
info: { title: The application leaves one reply untyped, version: "1" }
actions:
  - target: $.paths['/books/{id}'].get.responses['200'].content['application/json'].schema
    update: { $ref: "#/components/schemas/Book" }
