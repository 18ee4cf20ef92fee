# yaml-language-server: $schema=../schema.json
operations:
  files.uploadBannerDrawing:
    doc: >-
      Has the server make an image of a drawing. Its id serves as the `bannerId` of `users.updateMe`.
      A drawing of more than 60,000 points in all fails with `BANNER_DRAWING_TOO_COMPLEX`.
    method: POST
    path: /api/files/banner-drawing
    bucket: files.upload
    body:
      width: integer -- Of the canvas, in pixels. A banner has 1100.
      height: integer -- Of the canvas, in pixels. A banner has 380.
      ops: { type: list<DrawingStroke>, name: strokes, max_items: 2000, doc: In the order of drawing. }
      version: integer = 1 -- The version of the format.
    response: DrawnBanner

models:
  DrawingTool: { enum: [brush, eraser, line, rectangle, circle], doc: What a stroke is drawn with. }

  DrawingStroke:
    doc: A stroke or a figure in a drawing.
    fields:
      tool: DrawingTool
      color: "string -- Such as `#000000`."
      width: number -- Of the line, in pixels. The server takes at most 100.
      points:
        type: list<list<number>> -- Pairs of x and y in pixels. A line, rectangle or circle takes two.
        max_items: 4096

  DrawnBanner:
    doc: The image that the server made of a drawing.
    fields:
      id: FileId -- What `users.updateMe` takes as `bannerId`.
      url: string? -- The address of the image.
      width: integer? -- In pixels.
      height: integer? -- In pixels.
