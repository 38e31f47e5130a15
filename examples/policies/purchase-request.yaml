schemaVersion: workflow-template/1
templateKey: purchase-request
displayName: Purchase requests
description: Every manager approves, up to the first whose authority covers the amount. IT advises on software.
labels: {sv: Inköpsbegäran, de: Bestellanforderungen}
documentTypes: [PURCHASE_REQUEST]
matching: {priority: 100}

preconditions:
  - code: needs-supplier
    message: Name the supplier of a purchase above 25,000 SEK.
    when: {field: grossAmount, operator: GT, value: "25000.00", currency: SEK}
    require: {field: supplierRef, operator: EXISTS}

lookups:
  adviser:
    by: [attributes.category]
    rows:
      - {match: [software], assignee: {selector: MEMBERSHIP, memberRef: anna}}

outcomeAttributes:
  nextAction: {value: CREATE_ORDER}

steps:
  - key: managers
    purpose: AUTHORIZE_PURCHASE
    mode: ALL_OF
    assignees:
      - selector: MANAGER_CHAIN
        fallbacks: [{selector: GROUP, groupRef: management}]
      - {selector: LOOKUP, lookup: adviser, required: false}
    deadline: {basis: ACTIVATED_AT, after: P3D, workingDays: true}

  - key: commitment
    purpose: ACCEPT_LONG_COMMITMENT
    includeWhen:
      all:
        - {field: attributes.contractMonths, operator: EXISTS}
        - {field: attributes.contractMonths, operator: GT, value: 12}
    mode: ANY_OF
    assignees:
      - selector: MEMBERSHIP
        memberRef: petra
        fallbacks: [{selector: GROUP, groupRef: management}]
    requireComment: true

tests:
  - name: A laptop is within the manager's authority
    submitterRef: sam
    content:
      {legalEntityRef: entity-se, employeeRef: E-12, costCenterRef: cc-410, grossAmount: "19000.00", currency: SEK,
       attributes: {category: hardware, justification: The old one no longer charges.}}
    expect:
      steps: [managers]
      approvers: {managers: [anna]}
      outcomeAttributes: {nextAction: CREATE_ORDER}

  - name: A three-year contract climbs the whole chain and then goes to finance
    submitterRef: sam
    content:
      {legalEntityRef: entity-se, employeeRef: E-12, costCenterRef: cc-410, grossAmount: "360000.00", currency: SEK,
       supplierRef: nordkabel, attributes: {category: services, justification: Network upkeep., contractMonths: 36}}
    expect:
      approvers: {managers: [anna, bo, cecilia], commitment: [petra]}

  - name: A large request must name its supplier
    submitterRef: sam
    content:
      {legalEntityRef: entity-se, employeeRef: E-12, costCenterRef: cc-410, grossAmount: "40000.00", currency: SEK,
       attributes: {category: software, justification: Design tools.}}
    expect: {refusal: needs-supplier}
