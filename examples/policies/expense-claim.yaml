schemaVersion: workflow-template/1
templateKey: expense-claim
displayName: Expense claims
description: The nearest manager whose authority covers the amount approves, and finance checks larger claims.
labels: {sv: Utlägg, de: Auslagen}
documentTypes: [EXPENSE_CLAIM]
matching: {priority: 100}

preconditions:
  - code: claim-too-large
    message: Above 100,000 SEK, ask the supplier for an invoice.
    labels: {sv: Be leverantören om en faktura för belopp över 100 000 kr.}
    require: {field: grossAmount, operator: LTE, value: "100000.00", currency: SEK}

steps:
  - key: manager
    purpose: AUTHORIZE_EXPENSE
    mode: ANY_OF
    assignees:
      - selector: MANAGER_CHAIN
        fallbacks: [{selector: GROUP, groupRef: management}]
    deadline: {basis: ACTIVATED_AT, after: P3D, workingDays: true}

  - key: finance
    purpose: VERIFY_RECEIPTS_AND_TAX
    includeWhen: {field: grossAmount, operator: GT, value: "5000.00", currency: SEK}
    mode: ANY_OF
    assignees:
      - selector: ROLE
        roleKey: finance-approver
        fallbacks: [{selector: GROUP, groupRef: management}]
    separation: {denyPriorApprover: true}
    # Finance can return a claim without a stated tax amount, and cannot approve it.
    preconditions:
      - code: needs-tax-amount
        message: State the tax amount, even if it is zero.
        require: {field: taxAmount, operator: EXISTS}
    deadline: {basis: ACTIVATED_AT, after: P3D, workingDays: true}

tests:
  - name: A small claim stays with the manager
    submitterRef: sam
    content: {legalEntityRef: entity-se, employeeRef: E-12, costCenterRef: cc-410, grossAmount: "1200.00", currency: SEK}
    expect:
      steps: [manager]
      approvers: {manager: [anna]}

  - name: A claim above the manager's authority goes further up
    submitterRef: sam
    content: {legalEntityRef: entity-se, employeeRef: E-12, costCenterRef: cc-410, grossAmount: "30000.00",
              taxAmount: "6000.00", currency: SEK}
    expect:
      approvers: {manager: [bo], finance: [fia, filip]}

  - name: An accountant does not check her own claim
    submitterRef: fia
    content: {legalEntityRef: entity-se, employeeRef: E-21, grossAmount: "8000.00", taxAmount: "0", currency: SEK}
    expect:
      approvers: {manager: [petra], finance: [filip]}

  - name: A very large purchase is not an expense
    submitterRef: sam
    content: {legalEntityRef: entity-se, employeeRef: E-12, grossAmount: "100000.01", currency: SEK}
    expect: {refusal: claim-too-large}
