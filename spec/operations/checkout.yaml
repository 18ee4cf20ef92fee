# yaml-language-server: $schema=../schema.json
# Buying the subscription for yourself or as a gift. Amounts are in minor units, such as kopecks.
operations:
  subscription.payWithMethod:
    doc: Starts a payment for the subscription with a saved method.
    method: POST
    path: /api/v1/subscription/pay
    shares_route_with: subscription.pay
    body: { methodId: PaymentMethodId }
    response: PaymentStart

  subscription.bindMethod:
    doc: Starts saving a payment method of the given type.
    method: POST
    path: /api/v1/subscription/bind-card
    shares_route_with: subscription.bindCard
    body:
      type: { type: string = bank_card, name: kind }
    response: PaymentStart

  subscription.checkoutState:
    doc: Gives the offers, and how the present attempt to buy stands.
    method: GET
    path: /api/v1/subscription/checkout-state
    query: &attempt
      kind: CheckoutKind
      idempotencyKey: &key string -- A key of your own making, the same for all steps of one attempt.
      recipientUserId: &recipient UserId? -- Who gets a gift.
    response: CheckoutState

  subscription.payCheckout:
    doc: Starts the payment for an offer of `subscription.checkoutState`.
    method: POST
    path: /api/v1/subscription/pay
    shares_route_with: subscription.pay
    body:
      idempotencyKey: *key
      months: &months integer -- Those of the offer.
      quoteVersion: &quote string -- That of the offer.
      expectedInitialAmountMinor: &price integer -- The offer's `initialAmountMinor`.
      methodId: PaymentMethodId? -- A saved method to pay with.
      autoRenewal: boolean = false -- Whether it renews itself, which needs `consentVersion`.
      consentVersion: string? -- That of the renewal terms that the buyer accepted.
      checkoutVersion: &version integer = 2 -- The version of the protocol.
    response: Checkout

  subscription.createGift:
    doc: Starts the payment for an offer of `subscription.checkoutState`, as a gift.
    method: POST
    path: /api/v1/subscription/gifts
    body:
      recipientUserId: UserId
      idempotencyKey: *key
      months: *months
      quoteVersion: *quote
      expectedInitialAmountMinor: *price
      autoRenewal: boolean = false -- A gift does not renew itself.
      checkoutVersion: *version
    response: Checkout

  subscription.payment:
    doc: Tells how a payment stands.
    method: GET
    path: /api/v1/subscription/payments/{paymentId}
    params: { paymentId: PaymentId }
    response: Checkout

  subscription.gift:
    doc: Tells how the payment for a gift stands.
    method: GET
    path: /api/v1/subscription/gifts/{giftId}
    params: { giftId: GiftId }
    response: Checkout

  subscription.giftGiver:
    doc: Counts the subscriptions that a user has given.
    method: GET
    path: /api/v1/subscription/gift-giver/{userId}
    params: { userId: UserId }
    response: { at: giftsGiven, type: integer }

  subscription.releaseCheckout:
    doc: Gives up an attempt that is waiting for its payment.
    method: POST
    path: /api/v1/subscription/checkout-release
    body: &release { kind: CheckoutKind, attemptId: CheckoutAttemptId, recipientUserId: *recipient }
    response: CheckoutRelease

  subscription.internationalCheckoutCapability:
    doc: Tells whether paying from abroad works, and at what prices.
    method: GET
    path: /api/v1/subscription/international-checkouts/capability
    response: InternationalCapability

  subscription.internationalCheckout:
    doc: Gives the way to the page for paying from abroad.
    method: POST
    path: /api/v1/subscription/international-checkouts
    body: *attempt
    response: InternationalCheckout

  subscription.resumeInternationalCheckout:
    doc: Gives the address of the page where a payment from abroad goes on.
    method: POST
    path: /api/v1/subscription/international-checkouts/resume
    body: { attemptId: CheckoutAttemptId }
    response: { at: checkoutUrl, type: string }

  subscription.releaseInternationalCheckout:
    doc: Gives up an attempt to pay from abroad.
    method: POST
    path: /api/v1/subscription/international-checkouts/release
    body: *release
    response: CheckoutRelease

models:
  PaymentId: { id: string, doc: The id of a payment for the subscription. }
  GiftId: { id: string, doc: The id of a subscription that is given. }
  CheckoutAttemptId: { id: string, doc: The id of an attempt to buy the subscription. }
  CheckoutKind: { enum: { own: self, gift: gift }, doc: Whom a subscription is bought for. }

  CheckoutStatus:
    doc: How an attempt to buy stands.
    enum: [ready, pending, processing, succeeded, canceled, failed, review_required]

  CheckoutState:
    doc: What can be bought, and the present attempt.
    fields:
      kind: CheckoutKind?
      state: CheckoutStatus
      reasonCode: string? -- Why it is in that state.
      recipientUserId:
        type: UserId? -- Who gets a gift.
        also: subject.recipientUserId
      offers: list<CheckoutOffer> = empty -- The lengths and prices to choose from.
      agreement: RenewalAgreement? -- The terms of automatic renewal.
      attemptId: CheckoutAttemptId? -- The present attempt.
      quote: &terms CheckoutOffer? -- The terms that are fixed for the attempt.
      confirmationUrl: &page string? -- The payment page.
      canEditTerms: boolean? -- Whether other terms may still be chosen.
      canStartNewAttempt: boolean? -- Whether another attempt may begin.
      canReleaseAttempt: boolean? -- Whether `subscription.releaseCheckout` may end this one.
      actualExpiresAt: &expires timestamp? -- When the subscription ends.
      nextChargeAt: &charge timestamp? -- When it is next paid for.
      reminderAt: &reminder timestamp? -- When the reminder of that comes.

  CheckoutOffer:
    doc: A length and price of the subscription. Amounts are in minor units, such as kopecks.
    fields:
      months: integer -- How long it lasts.
      initialAmountMinor: integer -- The first payment.
      currency: string -- The code of its currency.
      quoteVersion: string -- To be sent back when buying.
      renewalMonths: &renewal-months integer? -- How long a renewal lasts.
      renewalAmountMinor: &renewal-amount integer? -- The price of a renewal, in minor units.
      renewalCurrency: &renewal-currency string? -- The code of its currency.
      provider: string? -- For an attempt, the payment service, such as `yookassa` or `bepaid`.
      autoRenewal: boolean? -- For an attempt, whether it renews itself.
      consentVersion: string? -- For an attempt, that of the renewal terms.
      fingerprint: string? -- For an attempt, a checksum of these terms.
      recipientUserId: *recipient

  RenewalAgreement:
    doc: The terms on which a subscription renews itself.
    fields:
      enabled: boolean? -- Whether it does.
      provider: string? -- The payment service.
      owner: string? -- Who manages the renewal.
      canOffer: boolean? -- Whether renewal may be offered.
      hasAcceptedConsent: boolean? -- Whether the buyer has accepted the terms.
      requiresNewConsent: boolean? -- Whether there are newer terms to accept.
      consentVersion: string? -- To be sent back when buying with renewal.
      nextChargeAt: *charge
      reminderAt: *reminder
      renewalMonths: *renewal-months
      renewalAmountMinor: *renewal-amount
      renewalCurrency: *renewal-currency

  Checkout:
    doc: A payment for your own subscription or for a gift.
    fields:
      paymentId: PaymentId? -- Given for your own.
      giftId: GiftId? -- Given for a gift.
      recipientUserId: *recipient
      status: CheckoutStatus?
      paid: boolean? -- Whether the payment is confirmed.
      quote: *terms
      confirmationUrl: *page
      actualExpiresAt: *expires
      nextChargeAt: *charge
      reminderAt: *reminder

  CheckoutRelease:
    doc: The outcome of giving up an attempt.
    fields:
      released: boolean? -- Whether it has ended.

  InternationalCapability:
    doc: Whether paying from abroad works.
    fields:
      enabled: boolean? -- Whether it does.
      test: boolean? -- Whether payments go to a test service.
      offers: InternationalOffers?
      usdRate: InternationalRate? -- For showing prices in dollars.
      renewal: InternationalRenewal? -- The terms of automatic renewal.

  InternationalOffers:
    doc: The prices for paying from abroad.
    fields:
      self: { type: list<InternationalOffer> = empty, name: own, doc: For yourself. }
      gift: list<InternationalOffer> = empty -- For a gift.

  InternationalOffer:
    doc: A length and price for paying from abroad.
    fields:
      months: integer -- How long it lasts.
      amountMinor: integer -- In Belarusian kopecks.
      usdAmountMinor: integer? -- In US cents.

  InternationalRate:
    doc: A rate of exchange.
    fields:
      bynPerUsd: number -- Belarusian roubles for a US dollar.
      validUntil: timestamp

  InternationalRenewal:
    doc: The terms of renewing from abroad.
    fields:
      amountMinor: integer -- In Belarusian kopecks.
      consentVersion: string -- That of the renewal terms.

  InternationalCheckout:
    doc: The way to the page for paying from abroad.
    fields:
      mode: string? -- It is `checkout`, or `informational` for a page that only informs.
      paymentsEnabled: boolean? -- Whether the page takes payments.
      handoffUrl: string? -- The page.
      termSelection: string? -- It is `landing` when the length is chosen on that page.
      handoff: InternationalHandoff? -- The form that opens the payment.

  InternationalHandoff:
    doc: A form for the buyer's browser to submit.
    fields:
      method: string -- Its HTTP method.
      url: string -- Where it goes.
      fields: map<secret> = empty -- What it holds.
      expiresAt: timestamp? -- When it stops working.
