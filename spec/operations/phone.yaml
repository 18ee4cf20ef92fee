# yaml-language-server: $schema=../schema.json
# Signing in by phone: consent, start, verify, and then the password if the account has one.
operations:
  auth.phone.config:
    doc: Lists the regions whose numbers may sign in.
    method: GET
    path: /api/v1/auth/phone/config
    bucket: auth
    auth: none
    response: PhoneConfig

  auth.phone.consent:
    doc: Gives the documents that a person must see and accept before `auth.phone.start`.
    method: GET
    path: /api/v1/auth/consent
    bucket: auth
    auth: none
    query: { flow: string = phone_entry }
    response: Consent

  auth.phone.start:
    doc: Sends a code to a number. One that has no account gets a new one once it is verified.
    method: POST
    path: /api/v1/auth/phone/start
    bucket: auth
    auth: none
    # They tell the server that the client can prove a number by a call, and knows that flows expire.
    static_headers: &abilities { X-ITD-Phone-Reverse: "1", X-ITD-Flow-Expiry: "1" }
    headers:
      X-ITD-Phone-Method:
        type: PhoneMethod? -- With `reverse` the user makes a call, and no code is sent.
        name: method
    body:
      phone: &phone string -- The number with `+` and its country code.
      captcha: SolvedCaptcha
      legal: AcceptedConsent
    response: PhoneDelivery

  auth.phone.resume:
    doc: Tells how an unfinished sign-in stands.
    method: POST
    path: /api/v1/auth/phone/resume
    bucket: auth
    auth: none
    retry: idempotent
    static_headers: { X-ITD-Phone-Resume: "1" }
    body: &flow { phone: *phone, flowToken: secret }
    response: PhoneDelivery

  auth.phone.verify:
    doc: Trades the code for an access token, or for the step that asks for the password.
    method: POST
    path: /api/v1/auth/verify-otp
    shares_route_with: auth.verifyOtp
    bucket: auth
    auth: none
    static_headers: *abilities
    body: { phone: *phone, flowToken: secret, otp: secret }
    response: PhoneSignInResult

  auth.phone.resend:
    doc: Sends the code again, perhaps by another channel.
    method: POST
    path: /api/v1/auth/resend-otp
    shares_route_with: auth.resendOtp
    bucket: auth
    auth: none
    static_headers: *abilities
    body: *flow
    response: PhoneDelivery

  auth.phone.password:
    doc: Trades the password for an access token. It takes the flow token of the password step.
    method: POST
    path: /api/v1/auth/phone/password
    bucket: auth
    auth: none
    static_headers: *abilities
    body: { phone: *phone, flowToken: secret, password: secret }
    response: { at: accessToken, type: secret }

  auth.phone.resetPassword:
    doc: Sets a new password at the password step, and gives an access token.
    method: POST
    path: /api/v1/auth/phone/reset-password
    bucket: auth
    auth: none
    static_headers: *abilities
    body: { phone: *phone, flowToken: secret, newPassword: secret }
    response: { at: accessToken, type: secret }

  auth.phone.reverseOptions:
    doc: Tells whether the user may prove the number by making a call.
    method: POST
    path: /api/v1/auth/phone/reverse/options
    bucket: auth
    auth: none
    retry: idempotent
    static_headers: &reverse { X-ITD-Phone-Reverse: "1", X-ITD-Flow-Expiry: "1", X-ITD-Reverse-Attempts: "1" }
    body: *flow
    response: PhoneCallOptions

  auth.phone.reverseStart:
    doc: Sets aside a number for the user to call.
    method: POST
    path: /api/v1/auth/phone/reverse/start
    bucket: auth
    auth: none
    static_headers: *reverse
    body: *flow
    response: PhoneCall

  auth.phone.reverseStatus:
    doc: Tells how the user's call stands.
    method: POST
    path: /api/v1/auth/phone/reverse/status
    bucket: auth
    auth: none
    retry: idempotent
    static_headers: *reverse
    body: *flow
    response: PhoneCall

  auth.phone.reverseComplete:
    doc: Does for a confirmed call what `auth.phone.verify` does for a code.
    method: POST
    path: /api/v1/auth/phone/reverse/complete
    bucket: auth
    auth: none
    static_headers: *reverse
    body: *flow
    response: PhoneSignInResult

models:
  PhoneMethod: { enum: [direct, reverse], doc: "How a number is proved: by a code sent to it, or by a call from it." }
  PhoneChannel: { enum: [missed_call, voice_call, sms, push], doc: How a code reaches a phone. }

  PhoneConfig:
    doc: Where signing in by phone works.
    fields:
      defaultRegion: string? -- The region to offer first.
      regions: list<PhoneRegion> = empty -- Those whose numbers are taken.

  PhoneRegion:
    doc: A region whose numbers may sign in.
    fields:
      region: string -- Such as `RU`.
      callingCode: string -- Without the `+`.
      example: string? -- A number without its calling code.
      methods: list<PhoneMethod> = empty -- The ways to prove a number there.

  SolvedCaptcha:
    doc: A captcha that a person has solved.
    fields:
      provider: CaptchaKind -- As `auth.captchaProvider` names it.
      token: secret -- What the captcha gave. It works once.

  Consent:
    doc: What a person is asked to accept.
    fields:
      protocolVersion: integer -- To be sent back with the token.
      contextToken: secret -- Stands for these versions of the documents. Sending it back accepts them.
      id: string?
      issuedAt: timestamp? -- When the token was made.
      expiresAt: timestamp? -- When the token stops working.
      bundle: ConsentBundle -- What to show.

  ConsentBundle:
    doc: The words and documents of a consent.
    fields:
      id: string?
      flow: string? -- What it is for, `phone_entry` or `account_terms`.
      text: list<ConsentText> = empty -- The sentence to show, in pieces.
      documents: list<ConsentDocument> = empty -- What is accepted.
      submitLabel: string? -- The words on the button that accepts.
      actions: map<string> = empty -- What it holds is not on record.
      actionVersion: string? -- What it stands for is not on record.

  ConsentText:
    doc: A piece of a consent's sentence.
    fields:
      text: string
      document: string? -- The document that it links to.

  ConsentDocument:
    doc: A version of a document that a consent covers. `legal.version` gives its text.
    fields:
      scope: string -- Such as `social`.
      slug: string -- Its name within the scope, such as `terms`.
      version: string -- Such as `2026-04-03`.
      url: string -- Where a person can read it.
      contentSha256: string? -- A checksum of its text.

  AcceptedConsent:
    doc: A person's acceptance of a `Consent`.
    fields:
      protocolVersion: integer -- That of the consent.
      contextToken: secret -- That of the consent.

  PhoneDelivery:
    doc: How a code was sent.
    fields:
      flowToken: secret? -- Given by the first step, and sent with the later ones.
      channel: PhoneChannel? -- Whether the code comes by a call, a text message or a push.
      codeLength: integer? -- How many digits the code has.
      retryIn: integer? -- Seconds until it may be sent again.
      nextChannel: PhoneChannel? -- How it would be sent again.
      reverseOnly: boolean = false -- Whether no code is taken, and the user must make a call.
      expiresIn: integer? -- Seconds that the flow has left; only `auth.phone.resume` says.

  PhoneSignInResult:
    doc: An access token, or the step that asks for the account's password.
    fields:
      accessToken: secret? -- Given when no password is needed.
      step: string? -- Otherwise `password`.
      flowToken: secret? -- The new token, for the password step.

  PhoneCallOptions:
    doc: Whether a number may be proved by a call from it.
    fields:
      available: boolean? -- Whether it may be now.
      availableIn: integer? -- Seconds until it may.

  PhoneCallState:
    doc: How the call that proves a number stands.
    enum: [not_started, preparing, waiting, confirmed, expired, failed]

  PhoneCall:
    doc: The call that a user makes to prove their number.
    fields:
      state: PhoneCallState
      phone: string? -- The number to call, once it is ready.
      expiresIn: integer? -- Seconds left.
      attemptsLeft: integer? -- How many more calls may be started.
