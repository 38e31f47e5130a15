schemaVersion: workflow-template/1
templateKey: leave-request
displayName: Leave requests
description: The manager grants leave. Long leave, and anything but vacation, also goes to the head of people.
labels: {sv: Ledighet, de: Urlaub}
documentTypes: [LEAVE_REQUEST]
matching: {priority: 100}
skipRepeatedApprover: true

lookups:
  pay-code:
    by: [attributes.leaveType]
    rows:
      - {match: [vacation], value: PAID}
    default: {value: UNPAID}

outcomeAttributes:
  payCode: {lookup: pay-code}

steps:
  - key: manager
    purpose: GRANT_LEAVE
    mode: ANY_OF
    assignees:
      - selector: MANAGER
        fallbacks: [{selector: GROUP, groupRef: management}]
    deadline: {basis: ACTIVATED_AT, after: P5D, workingDays: true}

  - key: people
    purpose: CHECK_ENTITLEMENT
    includeWhen:
      any:
        - {field: attributes.days, operator: GT, value: 20}
        - not: {field: attributes.leaveType, operator: EQ, value: vacation}
    mode: ANY_OF
    assignees:
      - selector: MEMBERSHIP
        memberRef: hanna
        fallbacks: [{selector: GROUP, groupRef: management}]

tests:
  - name: A week's vacation needs the manager alone
    submitterRef: sam
    content: {legalEntityRef: entity-se, employeeRef: E-12, periodStart: "2027-02-22", periodEnd: "2027-02-26",
              attributes: {leaveType: vacation, days: 5}}
    expect:
      steps: [manager]
      approvers: {manager: [anna]}
      outcomeAttributes: {payCode: PAID}

  - name: Parental leave also goes to the head of people
    submitterRef: jonas
    content: {legalEntityRef: entity-de, employeeRef: E-41, periodStart: "2027-03-01", periodEnd: "2027-03-12",
              attributes: {leaveType: parental, days: 10}}
    expect:
      approvers: {manager: [greta], people: [hanna]}
      outcomeAttributes: {payCode: UNPAID}
