schemaVersion: workflow-template/1
templateKey: supplier-invoice-standard
displayName: Supplier invoices
description: The cost centre confirms the purchase, the budget owner accepts a large one, and finance has the last word.
labels: {sv: Leverantörsfakturor, de: Eingangsrechnungen}
documentTypes: [SUPPLIER_INVOICE]

rules:
  - {key: sweden, priority: 200, field: legalEntityRef, operator: EQ, value: entity-se}
  - {key: germany, priority: 200, field: legalEntityRef, operator: EQ, value: entity-de}

lookups:
  budget-owner:
    by: [legalEntityRef]
    rows:
      - {match: [entity-se], assignee: {selector: GROUP, groupRef: budget-owners}}
      - {match: [entity-de], assignee: {selector: MEMBERSHIP, memberRef: greta}}
  ledger:
    by: [legalEntityRef]
    rows:
      - {match: [entity-se], value: AP-SE}
      - {match: [entity-de], value: AP-DE}

outcomeAttributes:
  ledger: {lookup: ledger}

bulk:
  maximumAmount: {value: "10000.00", currency: SEK}

steps:
  - key: substance
    purpose: VERIFY_SUBSTANCE_AND_CODING
    labels: {en: Confirm the purchase, sv: Sakattest, de: Sachliche Prüfung}
    mode: SEQUENTIAL_ONE
    assignees:
      - selector: COST_CENTER_OWNER
        fallbacks:
          - {selector: PARENT_COST_CENTER_OWNER}
          - {selector: MEMBERSHIP, memberRef: petra}
          - {selector: MEMBERSHIP, memberRef: cecilia}
          - {selector: MEMBERSHIP, memberRef: bo}
    deadline: {basis: ACTIVATED_AT, after: P2D, workingDays: true}

  - key: budget
    purpose: AUTHORIZE_BUDGET
    labels: {en: Accept the cost, sv: Beslutsattest, de: Budgetfreigabe}
    includeWhen: {field: grossAmount, operator: GT, value: "10000.00", currency: SEK}
    mode: ALL_OF
    assignees:
      - selector: LOOKUP
        lookup: budget-owner
        fallbacks:
          - {selector: MEMBERSHIP, memberRef: cecilia}
          - {selector: MEMBERSHIP, memberRef: petra}
    separation: {denyPriorCoder: true}
    deadline: {basis: DOCUMENT_DUE_DATE, before: P3D, workingDays: true}

  - key: finance-final
    purpose: AUTHORIZE_FINAL_OUTCOME
    labels: {en: Final approval, sv: Slutattest, de: Endfreigabe}
    mode: ANY_OF
    assignees:
      - selector: ROLE
        roleKey: finance-approver
        maximumAmount: {value: "50000.00", currency: SEK}
        fallbacks:
          - {selector: MEMBERSHIP, memberRef: petra}
          - {selector: GROUP, groupRef: management}
    deadline: {basis: DOCUMENT_DUE_DATE, before: P1D, workingDays: true}

notifications: {initial: IMMEDIATE, reminders: [PT24H, PT48H], digestEligible: true}

tests:
  - name: Exactly 10,000 SEK needs no budget owner
    submitterRef: erp
    content: {legalEntityRef: entity-se, displayRef: F-1, supplierRef: nordkabel, costCenterRef: cc-410,
              grossAmount: "10000.00", currency: SEK}
    expect:
      ruleKey: sweden
      steps: [substance, finance-final]
      approvers: {substance: [anna], finance-final: [fia, filip]}
      outcomeAttributes: {ledger: AP-SE}

  - name: A large credit note needs the same people as a large invoice
    submitterRef: erp
    content: {legalEntityRef: entity-se, displayRef: K-1, supplierRef: nordkabel, costCenterRef: cc-410,
              grossAmount: "-90000.00", currency: SEK}
    expect:
      approvers: {substance: [anna], budget: [bo], finance-final: [petra]}

  - name: An owner's own invoice goes to the cost centre above
    submitterRef: anna
    content: {legalEntityRef: entity-se, displayRef: F-2, supplierRef: nordkabel, costCenterRef: cc-410,
              grossAmount: "900.00", currency: SEK}
    expect:
      approvers: {substance: [bo]}

  - name: A split invoice needs every owner
    submitterRef: erp
    content:
      legalEntityRef: entity-se
      displayRef: F-3
      supplierRef: nordkabel
      grossAmount: "5000.00"
      currency: SEK
      lines:
        - {amount: "3000.00", costCenterRef: cc-410}
        - {amount: "1000.00", costCenterRef: cc-420}
    expect:
      approvers: {substance: [anna, carl]}

  - name: Euros are converted before they are compared
    submitterRef: erp
    content: {legalEntityRef: entity-de, displayRef: R-1, supplierRef: spreedruck, costCenterRef: cc-410,
              grossAmount: "1000.00", currency: EUR}
    expect:
      ruleKey: germany
      approvers: {substance: [anna], budget: [greta], finance-final: [fia, filip]}
      outcomeAttributes: {ledger: AP-DE}

  - name: A currency without a rate is refused
    submitterRef: erp
    content: {legalEntityRef: entity-se, displayRef: F-4, supplierRef: kyoto-parts, costCenterRef: cc-410,
              grossAmount: "5000", currency: JPY}
    expect: {refusal: no-exchange-rate}
