schemaVersion: workflow-template/1
templateKey: payslip
displayName: Payslips
description: Only people with the PAYROLL clearance are asked, and nobody approves their own pay.
labels: {sv: Lönespecifikationer, de: Gehaltsabrechnungen}
documentTypes: [PAYSLIP]
matching: {priority: 100}

steps:
  - key: payroll
    purpose: VERIFY_PAY
    mode: ANY_OF
    assignees:
      - selector: ROLE
        roleKey: payroll-approver
        fallbacks:
          - {selector: MEMBERSHIP, memberRef: cecilia}
          - {selector: MEMBERSHIP, memberRef: pia}
    deadline: {basis: PAYROLL_DATE, before: P3D, workingDays: true}

  - key: unusual-pay
    purpose: CONFIRM_UNUSUAL_PAY
    includeWhen:
      all:
        - {field: grossAmount, operator: GT, value: "100000.00", currency: SEK}
        - {field: employeeGroups, operator: NE, value: management}
    mode: ANY_OF
    assignees:
      - selector: MEMBERSHIP
        memberRef: cecilia
        fallbacks:
          - {selector: ROLE, roleKey: payroll-approver}
          - {selector: MEMBERSHIP, memberRef: pia}
    requireComment: true
    deadline: {basis: PAYROLL_DATE, before: P2D, workingDays: true}

tests:
  - name: Ordinary pay needs one check
    submitterRef: pia
    content: {legalEntityRef: entity-se, employeeRef: E-12, grossAmount: "48000.00", currency: SEK,
              periodStart: "2026-12-01", periodEnd: "2026-12-31"}
    expect:
      steps: [payroll]
      approvers: {payroll: [hanna]}

  - name: The payroll approver's own payslip goes to the chief executive
    submitterRef: pia
    content: {legalEntityRef: entity-se, employeeRef: E-30, grossAmount: "62000.00", currency: SEK,
              periodStart: "2026-12-01", periodEnd: "2026-12-31"}
    expect:
      approvers: {payroll: [cecilia]}

  - name: Unusually high pay is confirmed a second time
    submitterRef: pia
    content: {legalEntityRef: entity-se, employeeRef: E-12, grossAmount: "148000.00", currency: SEK,
              periodStart: "2026-12-01", periodEnd: "2026-12-31"}
    expect:
      approvers: {payroll: [hanna], unusual-pay: [cecilia]}
