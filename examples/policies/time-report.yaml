schemaVersion: workflow-template/1
templateKey: time-report
displayName: Time reports
description: The manager confirms the hours. Time on a project also goes to the project's lead.
labels: {sv: Tidrapporter, de: Stundennachweise}
documentTypes: [TIME_REPORT]
matching: {priority: 100}

# A manager who also leads the project is asked once.
skipRepeatedApprover: true

lookups:
  project-lead:
    by: [projectRef]
    rows:
      - {match: [webshop], assignee: {selector: MEMBERSHIP, memberRef: anna}}
      - {match: [new-office], assignee: {selector: MEMBERSHIP, memberRef: carl}}
    default: {assignee: {selector: MEMBERSHIP, memberRef: bo}}

steps:
  - key: manager
    purpose: CONFIRM_HOURS
    mode: ANY_OF
    assignees:
      - selector: MANAGER
        fallbacks: [{selector: GROUP, groupRef: management}]
    deadline: {basis: PERIOD_END, after: P2D, workingDays: true}

  - key: project
    purpose: ACCEPT_PROJECT_TIME
    includeWhen: {field: projectRef, operator: EXISTS}
    mode: ANY_OF
    assignees:
      - selector: LOOKUP
        lookup: project-lead
        fallbacks: [{selector: GROUP, groupRef: management}]
    deadline: {basis: PERIOD_END, after: P4D, workingDays: true}

tests:
  - name: Ordinary hours need the manager alone
    submitterRef: jonas
    content: {legalEntityRef: entity-de, employeeRef: E-41, periodStart: "2026-12-01", periodEnd: "2026-12-31"}
    expect:
      steps: [manager]
      approvers: {manager: [greta]}

  - name: Project time also goes to the project's lead
    submitterRef: sam
    content: {legalEntityRef: entity-se, employeeRef: E-12, projectRef: new-office,
              periodStart: "2026-12-01", periodEnd: "2026-12-31"}
    expect:
      approvers: {manager: [anna], project: [carl]}
