# Acme, an invented company. This is a body for POST /directory/sync.

legalEntities:
  - {ref: entity-se, name: Acme AB, currency: SEK, timeZone: Europe/Stockholm, holidays: SE}
  - {ref: entity-de, name: Acme GmbH, currency: EUR, timeZone: Europe/Berlin, holidays: DE-BE}

members:
  - ref: cecilia # chief executive
    subject: cecilia
    displayName: Cecilia Holm
    email: cecilia@acme.example
    employeeRef: E-01
    roles: [reviewer, submitter]
    groups: [management]
    clearances: [PAYROLL]

  # Operations
  - ref: bo # head of operations
    subject: bo
    displayName: Bo Lindqvist
    email: bo@acme.example
    employeeRef: E-10
    managerRef: cecilia
    roles: [reviewer, submitter]
    groups: [management, budget-owners]
  - ref: anna # head of IT
    subject: anna
    displayName: Anna Berg
    email: anna@acme.example
    employeeRef: E-11
    managerRef: bo
    roles: [reviewer, submitter]
  - ref: sam # developer
    subject: sam
    displayName: Sam Okafor
    email: sam@acme.example
    employeeRef: E-12
    managerRef: anna
    roles: [submitter]
  - ref: oskar # on call for emergencies
    subject: oskar
    displayName: Oskar Nyström
    email: oskar@acme.example
    employeeRef: E-13
    managerRef: anna
    roles: [override-operator, submitter]
  - ref: carl # head of facilities
    subject: carl
    displayName: Carl Åkesson
    email: carl@acme.example
    employeeRef: E-14
    managerRef: bo
    roles: [reviewer, submitter]

  # Finance
  - ref: petra # chief financial officer
    subject: petra
    displayName: Petra Sandell
    email: petra@acme.example
    employeeRef: E-20
    managerRef: cecilia
    roles: [reviewer, submitter, policy-publisher]
    groups: [management]
  - ref: fia # accountant
    subject: fia
    displayName: Fia Marklund
    email: fia@acme.example
    employeeRef: E-21
    managerRef: petra
    roles: [reviewer, submitter, finance-approver]
  - ref: filip # accountant
    subject: filip
    displayName: Filip Novak
    email: filip@acme.example
    employeeRef: E-22
    managerRef: petra
    roles: [reviewer, submitter, finance-approver]
  - ref: paula # controller
    subject: paula
    displayName: Paula Ek
    email: paula@acme.example
    employeeRef: E-23
    managerRef: petra
    roles: [policy-editor, records-manager, submitter]
  - ref: wanda # keeps approvals moving
    subject: wanda
    displayName: Wanda Rask
    email: wanda@acme.example
    employeeRef: E-24
    managerRef: petra
    roles: [workflow-admin, submitter]

  # People and payroll
  - ref: hanna # head of people
    subject: hanna
    displayName: Hanna Virtanen
    email: hanna@acme.example
    employeeRef: E-30
    managerRef: cecilia
    roles: [reviewer, submitter, payroll-approver]
    clearances: [PAYROLL]
  - ref: pia # payroll administrator
    subject: pia
    displayName: Pia Sjögren
    email: pia@acme.example
    employeeRef: E-31
    managerRef: hanna
    roles: [reviewer, submitter]
    clearances: [PAYROLL]

  # Acme GmbH
  - ref: greta # managing director
    subject: greta
    displayName: Greta Vogel
    email: greta@acme.example
    employeeRef: E-40
    managerRef: cecilia
    roles: [reviewer, submitter]
    groups: [management]
  - ref: jonas # sales
    subject: jonas
    displayName: Jonas Krüger
    email: jonas@acme.example
    employeeRef: E-41
    managerRef: greta
    roles: [{roleKey: submitter, legalEntityRef: entity-de}]

  # Not employees
  - {ref: admin, subject: admin, displayName: Acme Administrator, roles: [tenant-admin]}
  - {ref: audrey, subject: audrey, displayName: Audrey Shaw, email: audrey@auditors.example, roles: [auditor]}
  - {ref: erp, subject: erp, displayName: Acme ERP, kind: SERVICE, roles: [integration]}

costCenters:
  - {ref: cc-100, name: Acme, ownerRef: cecilia}
  - {ref: cc-200, name: Finance, ownerRef: petra, parentRef: cc-100}
  - {ref: cc-300, name: People, ownerRef: hanna, parentRef: cc-100}
  - {ref: cc-400, name: Operations, ownerRef: bo, parentRef: cc-100}
  - {ref: cc-410, name: IT, ownerRef: anna, parentRef: cc-400}
  - {ref: cc-420, name: Facilities, ownerRef: carl, parentRef: cc-400}
  - {ref: cc-500, name: Sales Germany, ownerRef: greta, parentRef: cc-100}

# A dimension that a row leaves out covers everything. A cost centre also covers those below it.
authority:
  - {ref: anna-it, memberRef: anna, costCenterRef: cc-410, maximumAmount: {value: "25000.00", currency: SEK}}
  - {ref: carl-facilities, memberRef: carl, costCenterRef: cc-420, maximumAmount: {value: "25000.00", currency: SEK}}
  - {ref: hanna-people, memberRef: hanna, costCenterRef: cc-300, maximumAmount: {value: "25000.00", currency: SEK}}
  - {ref: bo-sweden, memberRef: bo, legalEntityRef: entity-se, maximumAmount: {value: "250000.00", currency: SEK}}
  - {ref: greta-germany, memberRef: greta, legalEntityRef: entity-de, maximumAmount: {value: "25000.00", currency: EUR}}
  - {ref: fia-payments, memberRef: fia, documentType: PAYMENT_PROPOSAL, maximumAmount: {value: "1000000.00", currency: SEK}}
  - {ref: filip-payments, memberRef: filip, documentType: PAYMENT_PROPOSAL, maximumAmount: {value: "250000.00", currency: SEK}}
  - {ref: petra-all, memberRef: petra, maximumAmount: {value: "2000000.00", currency: SEK}}
  - {ref: cecilia-all, memberRef: cecilia, maximumAmount: {value: "5000000.00", currency: SEK}}

# Round figures, not market rates. A rate serves for 7 days.
exchangeRates:
  - {date: "2026-12-23", from: EUR, to: SEK, rate: "11.00"}
  - {date: "2026-12-23", from: EUR, to: USD, rate: "1.10"}
  - {date: "2026-12-23", from: EUR, to: GBP, rate: "0.88"}
  - {date: "2026-12-23", from: EUR, to: NOK, rate: "11.50"}
  - {date: "2026-12-23", from: EUR, to: DKK, rate: "7.50"}

settings:
  incompatibleRoles:
    - [policy-editor, policy-publisher]
    - [auditor, reviewer]
