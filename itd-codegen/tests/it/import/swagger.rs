//! Swagger 2.0.

use super::{Out, survives_oddities, tree};

const SWAGGER: &str = "
swagger: '2.0'
info: { title: Pots }
host: example.com
basePath: /v7
schemes: [http, https]
produces: [application/xml, application/json]
security: [{ Login: [] }]
securityDefinitions:
  Login: { type: basic }
  Key: { type: apiKey, in: header, name: X-Key }
  App: { type: oauth2, flow: application, tokenUrl: 'https://example.com/token' }
parameters:
  id: { name: id, in: path, required: true, type: integer }
responses:
  Found: { description: It., schema: { $ref: '#/definitions/Pot' } }
paths:
  /pots:
    get:
      security: [{ Key: [] }, { App: [] }]
      parameters:
        - { name: csv, in: query, type: array, items: { type: integer } }
        - { name: multi, in: query, type: array, items: { type: string }, collectionFormat: multi }
        - { name: pipes, in: query, type: array, items: { type: string }, collectionFormat: pipes }
        - { name: sort, in: query, required: true, type: string, enum: [up, down] }
        - { name: X-Trace, in: header, type: string }
      responses: { 200: { schema: { type: array, items: { $ref: '#/definitions/Pot' } } } }
    post:
      parameters: [{ name: pot, in: body, required: true, schema: { $ref: '#/definitions/Pot' } }]
      responses: { 201: { $ref: '#/responses/Found' } }
  /pots/{id}:
    parameters: [{ $ref: '#/parameters/id' }]
    put:
      parameters: [{ name: body, in: body, schema: { required: [lid], properties: { lid: { type: boolean } } } }]
      responses: { 204: { description: Done. } }
    post:
      parameters:
        - { name: name, in: formData, required: true, type: string }
        - { name: tags, in: formData, type: array, items: { type: string } }
      responses: { 200: { $ref: '#/responses/Found' } }
  /photos:
    post:
      parameters:
        - { name: photo, in: formData, required: true, type: file }
        - { name: caption, in: formData, type: string }
      responses: { 204: { description: Done. } }
    get:
      produces: [image/png]
      responses: { 200: { schema: { type: file } }, 404: { schema: { $ref: '#/definitions/Problem' } } }
definitions:
  Pot:
    discriminator: kind
    required: [kind, litres]
    properties: { kind: { type: string }, litres: { type: integer, x-nullable: true } }
  Problem: { properties: { reason: { type: string } } }
";

const OPENAPI: &str = "
openapi: 3.0.3
info: { title: Pots }
servers: [{ url: 'https://example.com/v7' }]
security: [{ Login: [] }]
paths:
  /pots:
    get:
      security: [{ Key: [] }, { App: [] }]
      parameters:
        - { name: csv, in: query, explode: false, schema: { type: array, items: { type: integer } } }
        - { name: multi, in: query, schema: &texts { type: array, items: { type: string } } }
        - { name: pipes, in: query, style: pipeDelimited, schema: *texts }
        - { name: sort, in: query, required: true, schema: { type: string, enum: [up, down] } }
        - { name: X-Trace, in: header, schema: { type: string } }
      responses:
        200: { content: { application/json: { schema: { type: array, items: &pot { $ref: '#/components/schemas/Pot' } } } } }
    post:
      requestBody: { required: true, content: &content { application/json: { schema: *pot } } }
      responses: { 201: { content: *content } }
  /pots/{id}:
    parameters: [{ name: id, in: path, required: true, schema: { type: integer } }]
    put:
      requestBody:
        content: { application/json: { schema: { required: [lid], properties: { lid: { type: boolean } } } } }
      responses: { 204: { description: Done. } }
    post:
      requestBody:
        required: true
        content:
          application/x-www-form-urlencoded:
            schema: { required: [name], properties: { name: { type: string }, tags: *texts } }
            encoding: { tags: { explode: false } }
      responses: { 200: { content: *content } }
  /photos:
    post:
      requestBody:
        required: true
        content:
          multipart/form-data:
            schema: { required: [photo], properties: { photo: &file { type: string, format: binary }, caption: { type: string } } }
      responses: { 204: { description: Done. } }
    get:
      responses:
        200: { content: { image/png: { schema: *file } } }
        404: { content: { application/json: { schema: { $ref: '#/components/schemas/Problem' } } } }
components:
  securitySchemes:
    Login: { type: http, scheme: basic }
    Key: { type: apiKey, in: header, name: X-Key }
    App: { type: oauth2, flows: { clientCredentials: { tokenUrl: 'https://example.com/token' } } }
  schemas:
    Pot:
      discriminator: { propertyName: kind }
      required: [kind, litres]
      properties: { kind: { type: string }, litres: { type: integer, nullable: true } }
    Problem: { properties: { reason: { type: string } } }
";

#[test]
fn a_swagger_document_gives_the_spec_of_its_openapi_3_form() {
    let swagger = Out::of(SWAGGER);
    let openapi = Out::of(OPENAPI);
    for file in
        ["api.yaml", "imported/operations.yaml", "imported/models.yaml", "imported/notes.txt"]
    {
        assert_eq!(swagger.text(file), openapi.text(file));
    }
}

#[test]
fn a_list_that_no_style_can_write_is_a_string_with_a_note() {
    let out = Out::new();
    let printed = out.import(SWAGGER.replace("Format: pipes", "Format: tsv"), &[]).unwrap();
    assert!(printed.starts_with("changed  #/paths/~1pots/get/parameters/2: it is a string"));
    assert_eq!(out.section("operations")["pots.get"]["query"]["pipes"], "string?");
}

#[test]
fn no_one_oddity_fails_a_swagger_document() {
    let document: serde_yaml::Value = serde_yaml::from_str(SWAGGER).unwrap();
    survives_oddities(&tree(&serde_json::to_string(&document).unwrap()), 4);
}
