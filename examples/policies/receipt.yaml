schemaVersion: workflow-template/1
templateKey: card-receipt
displayName: Company card receipts
description: Small receipts pass by themselves. Larger ones, and all entertainment, go to the cardholder's manager.
labels: {sv: Kortkvitton, de: Kartenbelege}
documentTypes: [RECEIPT]
matching: {priority: 100}

autoApprove:
  maximumAmount: {value: "500.00", currency: SEK}

steps:
  - key: manager
    purpose: CONFIRM_BUSINESS_PURPOSE
    includeWhen:
      any:
        - {field: grossAmount, operator: GT, value: "500.00", currency: SEK}
        # Without the two EXISTS tests, a receipt with no lines or no category would be refused.
        - all:
            - {field: lines, operator: EXISTS}
            - anyLine:
                all:
                  - {field: expenseCategoryRef, operator: EXISTS}
                  - {field: expenseCategoryRef, operator: IN, value: [entertainment, gifts]}
    mode: ANY_OF
    assignees:
      - selector: MANAGER
        fallbacks: [{selector: GROUP, groupRef: management}]
    deadline: {basis: ACTIVATED_AT, after: P5D, workingDays: true}

notifications: {initial: DIGEST, digestEligible: true}

tests:
  - name: A bus ticket is approved at once
    submitterRef: sam
    content: {legalEntityRef: entity-se, employeeRef: E-12, grossAmount: "43.00", currency: SEK}
    expect: {automatic: true, steps: []}

  - name: A small gift still needs the manager
    submitterRef: sam
    content:
      legalEntityRef: entity-se
      employeeRef: E-12
      grossAmount: "250.00"
      currency: SEK
      lines: [{amount: "250.00", expenseCategoryRef: gifts}]
    expect:
      automatic: false
      approvers: {manager: [anna]}

  - name: The chief executive has no manager, so a colleague in management approves
    submitterRef: cecilia
    content: {legalEntityRef: entity-se, employeeRef: E-01, grossAmount: "2400.00", currency: SEK}
    expect:
      approvers: {manager: [bo, greta, petra]}
