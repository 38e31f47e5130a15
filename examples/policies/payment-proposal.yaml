schemaVersion: workflow-template/1
templateKey: payment-proposal
displayName: Payment runs
description: Two different people release every payment run, and a large one needs two members of management.
labels: {sv: Betalningsförslag, de: Zahlungsvorschläge}
documentTypes: [PAYMENT_PROPOSAL]
matching: {priority: 100}

steps:
  - key: check
    purpose: VERIFY_PAYEES_AND_AMOUNTS
    mode: ANY_OF
    assignees:
      - selector: ROLE
        roleKey: finance-approver
        fallbacks: [{selector: GROUP, groupRef: management}]
    deadline: {basis: ACTIVATED_AT, after: PT4H}

  - key: release
    purpose: AUTHORIZE_PAYMENT
    includeWhen: {field: grossAmount, operator: LTE, value: "250000.00", currency: SEK}
    mode: ANY_OF
    assignees:
      - {selector: ROLE, roleKey: reviewer}
    requireAuthority: true
    separation: {denyPriorApprover: true}
    deadline: {basis: DOCUMENT_DUE_DATE, before: P1D, workingDays: true}

  - key: management
    purpose: AUTHORIZE_LARGE_PAYMENT
    includeWhen: {field: grossAmount, operator: GT, value: "250000.00", currency: SEK}
    mode: QUORUM
    quorum: 2
    assignees:
      - {selector: GROUP, groupRef: management}
    separation: {denyPriorApprover: true}
    deadline: {basis: DOCUMENT_DUE_DATE, before: P1D, workingDays: true}

tests:
  - name: An ordinary run is released by someone with the authority
    submitterRef: erp
    content:
      legalEntityRef: entity-se
      currency: SEK
      lines: [{amount: "18750.00", payeeAccount: SE4550000000058398257466}]
    expect:
      steps: [check, release]
      approvers: {check: [fia, filip], release: [bo, cecilia, fia, filip, petra]}

  - name: Lines in several currencies are converted and added up
    submitterRef: erp
    content:
      legalEntityRef: entity-se
      currency: SEK
      lines:
        - {amount: "150000.00", payeeAccount: SE4550000000058398257466}
        - {amount: "10000.00", currency: EUR, payeeAccount: DE89370400440532013000}
    expect:
      steps: [check, management]
      approvers: {management: [bo, cecilia, greta, petra]}
