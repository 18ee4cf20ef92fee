# yaml-language-server: $schema=../schema.json
# Money is in roubles unless a field's name says otherwise.
models:
  ProductId: { id: string, doc: The id of a product. }
  OrderNumber: { id: string, doc: The number of an order. }

  ShopProductCategory: { enum: [apparel, accessories, print], doc: A kind of product. }
  ShopProductStatus: { enum: [available, preorder, soldout], doc: Whether a product can be bought. }

  ShopProduct:
    doc: A product.
    fields:
      id: ProductId
      title: string
      description: string
      category: ShopProductCategory
      status: ShopProductStatus -- Whether it can be bought.
      price: number -- In roubles.
      stockLeft: integer | null -- How many are left, if the shop says.
      images: list<string> = empty -- The addresses of its pictures.
      sizes: list<string> = empty -- The sizes to choose from.
      colors: list<ShopProductColor> = empty -- The colours to choose from.
      specs: list<ShopProductSpec> = empty -- Its details, as labels with values.
      sizeChart: ShopSizeChart? -- The measurements of its sizes.

  ShopProductColor:
    doc: A colour that a product comes in.
    fields:
      id: string
      label: string -- Its name, for display.
      hex: string -- The colour in hexadecimal notation.
      images: list<string> = empty -- The addresses of pictures in this colour.

  ShopProductSpec:
    doc: One line of a product's details.
    fields: { label: string, value: string }

  ShopSizeChart:
    doc: A table of measurements.
    fields:
      columns: list<string> = empty -- The headings of the measurements.
      rows: list<ShopSizeChartRow> = empty
      note: string?

  ShopSizeChartRow:
    doc: The measurements of one size.
    fields:
      size: string
      values: list<string> = empty -- One for each of the chart's columns.

  ShopDeliveryCountry:
    doc: A country that the shop delivers to.
    fields:
      code: string -- Such as `RU`.
      name: string

  ShopDeliveryCity:
    doc: A city that the shop delivers to.
    fields:
      code: integer -- What `shop.delivery.points` takes as `cityCode`.
      name: string
      countryCode: string -- Such as `RU`.

  ShopDeliveryPoint:
    doc: A pick-up point.
    fields:
      code: string -- What a recipient's `deliveryPoint` takes.
      name: string
      city: string
      cityCode: integer -- The `code` of a city from `shop.delivery.cities`.
      countryCode: string -- Such as `RU`.
      postalCode: string
      address: string
      latitude: number
      longitude: number
      workTime: string? -- Its opening hours.
      metro: string? -- A metro station near it.
      note: string?
      dressingRoom: boolean? -- Whether it has a fitting room.
      card: boolean? -- Whether it takes cards.
      cash: boolean? -- Whether it takes cash.

  ShopDeliveryDestination:
    doc: Where to deliver.
    fields:
      code: integer -- The city's code.
      countryCode: string -- Such as `RU`.

  ShopDeliveryCalculation:
    doc: The price and time of a delivery.
    fields:
      cost: number -- In roubles.
      costKopecks: number -- The same in kopecks.
      periodMin: number -- The shortest time of delivery.
      periodMax: number -- The longest time of delivery.
      tariffCode: integer -- The number of the delivery tariff.
      tariffName: string -- The name of that tariff.
      weightGrams: number -- The weight of the parcel, in grams.

  ShopOrderItemInput:
    doc: A line of a new order.
    fields:
      productId: ProductId
      size: string | null -- One of the product's `sizes`, if it has any.
      color: string | null -- One of the product's colours, if it has any.
      qty: integer -- How many.

  ShopRecipient:
    doc: Who gets an order.
    fields:
      name: string
      phone: string
      email: string
      country: string
      city: string
      address: string
      cityCode: integer | null -- The `code` of a city from `shop.delivery.cities`.
      deliveryPoint: string = empty -- The code of a pick-up point.
      comment: string = empty

  ShopConsentKind: { enum: [offer, personal_data, cookie], doc: What a consent is for. }

  ShopConsent:
    doc: A buyer's answer to one legal document.
    fields:
      kind: ShopConsentKind
      accepted: boolean -- Whether the buyer agreed.
      docSlug: string -- The name of the document.
      docVersion: string -- The version that was shown.

  ShopConsentContext:
    doc: Where a consent was given.
    fields:
      form: string -- The form on which it was given.
      page: string -- The page that holds the form.
      visitorId: string -- An id of the visitor.

  ShopCreatedOrder:
    doc: An order that has just been placed.
    fields:
      number: OrderNumber -- What `shop.orders.get` and `shop.orders.pay` take.
      pass: secret? -- The order token that opens a guest's order.

  ShopOrderStatus: { enum: [new, paid, ship, done, cancelled, refunded, expired], doc: How far an order has come. }

  ShopOrderSummary:
    doc: An order in a list.
    fields:
      number: OrderNumber -- What `shop.orders.get` and `shop.orders.pay` take.
      titles: list<string> = empty -- Those of the products in it.
      status: ShopOrderStatus
      total: number -- In roubles.
      createdAt: timestamp

  ShopOrder:
    doc: An order. Its sums are in roubles.
    fields:
      number: OrderNumber
      status: ShopOrderStatus
      createdAt: timestamp
      payment: ShopOrderPayment
      items: list<ShopOrderItem> = empty
      itemsTotal: number -- The price of the items, in roubles.
      shipping: number -- The price of the delivery, in roubles.
      total: number -- The whole price, in roubles.
      delivery: ShopOrderDelivery
      track: string? -- The tracking number.
      comment: string?
      support: ShopOrderSupport? -- Whom to ask about it.

  ShopOrderPayment:
    doc: How the payment for an order stands.
    fields:
      pending: boolean? -- Whether a payment is under way.

  ShopOrderItem:
    doc: A line of an order.
    fields:
      slug: string -- The product's short name.
      title: string
      color: string?
      size: string?
      qty: integer -- How many.
      sum: number -- In roubles.

  ShopOrderDelivery:
    doc: Where an order goes.
    fields:
      city: string
      address: string
      point: string? -- The code of a pick-up point.

  ShopOrderSupport:
    doc: Whom to ask about an order.
    fields:
      email: string
      telegram: string?

  ShopPayment:
    doc: A payment that waits for the buyer.
    fields:
      url: string -- The payment page.

  ShopOrderAccessVerification:
    doc: A guest's access to their orders.
    fields:
      token: secret -- The order token.
      expiresInSec: integer? -- How long the token works, in seconds.
