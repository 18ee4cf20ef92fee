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
      status: ShopProductStatus
      price: number -- In roubles.
      stockLeft: integer | null
      images: list<string> = empty
      sizes: list<string> = empty
      colors: list<ShopProductColor> = empty
      specs: list<ShopProductSpec> = empty
      sizeChart: ShopSizeChart?

  ShopProductColor:
    doc: A colour that a product comes in.
    fields: { id: string, label: string, hex: string, images: list<string> = empty }

  ShopProductSpec:
    doc: One line of a product's details.
    fields: { label: string, value: string }

  ShopSizeChart:
    doc: A table of measurements.
    fields:
      columns: list<string> = empty
      rows: list<ShopSizeChartRow> = empty
      note: string?

  ShopSizeChartRow:
    doc: The measurements of one size.
    fields: { size: string, values: list<string> = empty }

  ShopDeliveryCountry:
    doc: A country that the shop delivers to.
    fields: { code: string, name: string }

  ShopDeliveryCity:
    doc: A city that the shop delivers to.
    fields: { code: integer, name: string, countryCode: string }

  ShopDeliveryPoint:
    doc: A pick-up point.
    fields:
      code: string
      name: string
      city: string
      cityCode: integer
      countryCode: string
      postalCode: string
      address: string
      latitude: number
      longitude: number
      workTime: string?
      metro: string?
      note: string?
      dressingRoom: boolean = false
      card: boolean = false -- Whether it takes cards.
      cash: boolean = false -- Whether it takes cash.

  ShopDeliveryDestination:
    doc: Where to deliver.
    fields:
      code: integer -- The city's code.
      countryCode: string

  ShopDeliveryCalculation:
    doc: The price and time of a delivery.
    fields:
      cost: number -- In roubles.
      costKopecks: number
      periodMin: number
      periodMax: number
      tariffCode: integer
      tariffName: string
      weightGrams: number

  ShopOrderItemInput:
    doc: A line of a new order.
    fields:
      productId: ProductId
      size: string | null
      color: string | null
      qty: integer

  ShopRecipient:
    doc: Who gets an order.
    fields:
      name: string
      phone: string
      email: string
      country: string
      city: string
      address: string
      cityCode: integer | null
      deliveryPoint: string = empty -- The code of a pick-up point.
      comment: string = empty

  ShopConsentKind: { enum: [offer, personal_data, cookie], doc: What a consent is for. }

  ShopConsent:
    doc: A buyer's answer to one legal document.
    fields: { kind: ShopConsentKind, accepted: boolean, docSlug: string, docVersion: string }

  ShopConsentContext:
    doc: Where a consent was given.
    fields: { form: string, page: string, visitorId: string }

  ShopCreatedOrder:
    doc: An order that has just been placed.
    fields:
      number: OrderNumber
      pass: secret? -- The order token that opens a guest's order.

  ShopOrderStatus: { enum: [new, paid, ship, done, cancelled, refunded, expired], doc: How far an order has come. }

  ShopOrderSummary:
    doc: An order in a list.
    fields:
      number: OrderNumber
      titles: list<string> = empty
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
      itemsTotal: number
      shipping: number
      total: number
      delivery: ShopOrderDelivery
      track: string? -- The tracking number.
      comment: string?
      support: ShopOrderSupport?

  ShopOrderPayment:
    doc: How the payment for an order stands.
    fields: { pending: boolean = false }

  ShopOrderItem:
    doc: A line of an order.
    fields:
      slug: string
      title: string
      color: string?
      size: string?
      qty: integer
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
      expiresInSec: integer
