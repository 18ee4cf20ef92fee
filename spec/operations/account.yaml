# yaml-language-server: $schema=../schema.json
# The address, number and password of an account, and the site's legal documents.
operations:
  account.getInfo:
    doc: Tells what you can sign in with.
    method: GET
    path: /api/v1/auth/methods
    bucket: auth
    response: AccountInfo

  account.deactivate:
    doc: Another id for `users.deactivate`, which deletes your account.
    alias_of: users.deactivate

  account.restore:
    doc: Another id for `users.restore`, which brings your deleted account back.
    alias_of: users.restore

  account.password.change:
    doc: Another id for `auth.changePassword`, which replaces your password.
    alias_of: auth.changePassword

  account.password.set:
    doc: Gives a password to an account that has none.
    method: POST
    path: /api/v1/auth/set-password
    bucket: auth
    body: { password: secret }
    response: none

  account.email.attach:
    doc: Mails a code to the account's first address, and gives the flow token for `account.verify`.
    method: POST
    path: /api/v1/auth/email/attach
    bucket: auth
    body: { email: string }
    response: { at: flowToken, type: secret }

  account.email.startChange:
    doc: Mails a code to a new address, and gives the flow token for `account.verify`.
    method: POST
    path: /api/v1/auth/email/change
    bucket: auth
    body: { email: string }
    response: { at: flowToken, type: secret }

  account.email.resendOtp:
    doc: Mails the code again.
    method: POST
    path: /api/v1/auth/resend-otp
    shares_route_with: auth.resendOtp
    bucket: auth
    body: { email: string, flowToken: secret }
    response: none

  account.phone.attach:
    doc: Sends a code to the account's first number, for `account.verify`.
    method: POST
    path: /api/v1/auth/phone/attach
    bucket: auth
    body: &start
      phone: &phone string -- The number with `+` and its country code.
      captcha: SolvedCaptcha
    response: PhoneDelivery

  account.phone.startChange:
    doc: Sends a code to a new number, for `account.verify`.
    method: POST
    path: /api/v1/auth/phone/change
    bucket: auth
    body: *start
    response: PhoneDelivery

  account.phone.resendOtp:
    doc: Sends the code again, perhaps by another channel.
    method: POST
    path: /api/v1/auth/resend-otp
    shares_route_with: auth.resendOtp
    bucket: auth
    body: &flow { phone: *phone, flowToken: secret }
    response: PhoneDelivery

  account.phone.sync:
    doc: Brings your profile in line with the account's number.
    method: POST
    path: /api/v1/auth/phone/sync
    bucket: auth
    body: {}
    response: none

  account.phone.reverseOptions:
    doc: Tells whether you may prove the new number by making a call.
    method: POST
    path: /api/v1/auth/phone/reverse/options
    shares_route_with: auth.phone.reverseOptions
    bucket: auth
    retry: idempotent
    body: *flow
    response: PhoneCallOptions

  account.phone.reverseStart:
    doc: Sets aside a number for you to call.
    method: POST
    path: /api/v1/auth/phone/reverse/start
    shares_route_with: auth.phone.reverseStart
    bucket: auth
    body: *flow
    response: PhoneCall

  account.phone.reverseStatus:
    doc: Tells how your call stands.
    method: POST
    path: /api/v1/auth/phone/reverse/status
    shares_route_with: auth.phone.reverseStatus
    bucket: auth
    retry: idempotent
    body: *flow
    response: PhoneCall

  account.phone.reverseComplete:
    doc: Does for a confirmed call what `account.verify` does for a code.
    method: POST
    path: /api/v1/auth/phone/reverse/complete
    shares_route_with: auth.phone.reverseComplete
    bucket: auth
    body: *flow
    response: ContactVerification

  account.verify:
    doc: Proves a new address or number. That ends attaching one; a change goes on under `account.changes`.
    method: POST
    path: /api/v1/auth/verify-otp
    shares_route_with: auth.verifyOtp
    bucket: auth
    body:
      flowToken: secret
      otp: secret
      email: string? -- The address that got the code. Give this or `phone`.
      phone: string? -- The number that got the code.
    response: ContactVerification

  account.changes.requestProof:
    doc: Sends a code to your present address or number, for `account.changes.confirm`.
    method: POST
    path: /api/v1/auth/change/proof
    bucket: auth
    body: { changeToken: secret, method: ContactProof }
    response: ContactProofDelivery

  account.changes.confirm:
    doc: Changes the address or number at once, given a proof.
    method: POST
    path: /api/v1/auth/change/confirm
    bucket: auth
    body:
      changeToken: secret
      code: secret? -- The code from `account.changes.requestProof`. Give this or `password`.
      password: secret? -- The account's password.
    response: none

  account.changes.wait:
    doc: Has the address or number changed after some days, with no proof.
    method: POST
    path: /api/v1/auth/change/wait
    bucket: auth
    body: { changeToken: secret }
    response: ContactChangeSchedule

  account.changes.pending:
    doc: Lists the changes that are waiting.
    method: GET
    path: /api/v1/auth/change/pending
    bucket: auth
    response: { at: requests, type: list<ContactChange> = empty }

  account.changes.cancelPending:
    doc: Calls off a change that is waiting.
    method: DELETE
    path: /api/v1/auth/change/pending/{changeId}
    bucket: auth
    params: { changeId: ContactChangeId }
    response: none

  account.termsAcceptance:
    doc: Tells whether you have new terms to accept.
    method: GET
    path: /api/v1/auth/terms-acceptance
    bucket: auth
    response: TermsAcceptance

  account.acceptTerms:
    doc: Accepts the terms. Show them to the account's owner first.
    method: POST
    path: /api/v1/auth/terms-acceptance
    bucket: auth
    body:
      contextToken: secret -- That of the consent from `account.termsAcceptance`.
      accepted: boolean = true
    response: none

  legal.list:
    doc: Lists the documents in force, without their text.
    method: GET
    path: /api/legal-documents
    auth: none
    query: { scope: string = social }
    response: { at: documents, type: list<LegalDocument> }

  legal.current:
    doc: Reads the version of a document that is in force.
    method: GET
    path: /api/legal-documents/{scope}/{slug}
    auth: none
    params: &document
      scope: &scope string -- Such as `social`.
      slug: &slug string -- The document's name within the scope, such as `terms`.
    response: { at: document, type: LegalDocument }

  legal.versions:
    doc: Lists the versions of a document, without their text.
    method: GET
    path: /api/legal-documents/{scope}/{slug}/versions
    auth: none
    params: *document
    response: { at: versions, type: list<LegalDocument> }

  legal.version:
    doc: Reads one version of a document.
    method: GET
    path: /api/legal-documents/{scope}/{slug}/versions/{version}
    auth: none
    params: *document
    response: { at: document, type: LegalDocument }

models:
  AccountInfo:
    doc: What an account can sign in with.
    fields:
      email: string? -- None if it has no address.
      phone: string? -- None if it has no number.
      hasPassword: boolean? -- Whether it has a password.

  ContactChangeId: { id: string, doc: The id of a change that is waiting. }
  ContactKind: { enum: [email, phone], doc: What a change replaces. }
  ContactProof: { enum: [password, email_code, phone_code], doc: A way to prove that a change is the owner's. }

  ContactVerification:
    doc: The outcome of proving a new address or number.
    fields:
      success: boolean? -- Given when one is attached.
      changeToken: secret? -- Given for a change, which `account.changes` then finishes.
      proofs: list<ContactProof> = empty -- The ways to finish the change at once.
      waitDays: integer? -- How long it takes with no proof.

  ContactProofDelivery:
    doc: Where the code for a change went.
    fields:
      sentTo: string? -- The present address or number.
      delivery: ContactCodeDelivery? -- How it reaches a phone.

  ContactCodeDelivery:
    doc: How the code for a change reaches a phone.
    fields:
      type:
        type: PhoneChannel?
        name: channel
      codeLength: integer? -- How many digits it has.

  ContactChangeSchedule:
    doc: A change that has begun to wait.
    fields:
      appliesAt: timestamp? -- When it takes effect.

  ContactChange:
    doc: A change of address or number that is waiting.
    fields:
      id: ContactChangeId -- What `account.changes.cancelPending` takes.
      kind: ContactKind -- Whether it is the address or the number that changes.
      newIdentifier: string -- The new address or number.
      appliesAt: timestamp -- When it takes effect.

  TermsAcceptance:
    doc: Whether an account has accepted the terms in force.
    fields:
      version: string -- That of the terms.
      required: boolean? -- Whether they are still to be accepted.
      consent: Consent? -- What to show and accept, if they are.

  LegalDocument:
    doc: A version of a legal document.
    fields:
      scope: *scope
      slug: *slug
      version: string -- Such as `2026-04-03`.
      title: string
      shortTitle: string?
      summary: string?
      effectiveAt: string? -- The date from which it holds.
      documentDate: string? -- The date that it bears.
      publishedAt: string? -- None if no date of publication is recorded.
      contentSha256: string? -- A checksum of its text.
      current: boolean? -- Whether it is in force; only `legal.versions` says.
      blocks: list<LegalBlock>? -- Its text. Lists of documents leave it out.

  LegalBlockType: { enum: [heading, list, lines], doc: A kind of block in a document. }

  LegalBlock:
    doc: A block of a document's text.
    fields:
      type: { type: LegalBlockType, name: kind }
      level: integer? -- That of a heading.
      text: string? -- A heading or a paragraph.
      items: list<string> = empty -- The points of a list, or the lines.
