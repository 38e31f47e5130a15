# The smallest company that shows a three-step approval.
directory:
  legalEntities:
    - {ref: entity-se, name: Acme AB, currency: SEK, timeZone: Europe/Stockholm, holidays: SE}
  members:
    - {ref: paula, subject: paula, displayName: Paula Ek, roles: [policy-editor]}
    - {ref: petra, subject: petra, displayName: Petra Sandell, roles: [policy-publisher]}
    - {ref: erp, subject: erp, displayName: Acme ERP, kind: SERVICE, roles: [integration]}
    - {ref: anna, subject: anna, displayName: Anna Berg, roles: [reviewer]}
    - {ref: bo, subject: bo, displayName: Bo Lindqvist, roles: [reviewer], groups: [budget-owners]}
    - {ref: fia, subject: fia, displayName: Fia Marklund, roles: [reviewer, finance-approver]}
    - {ref: filip, subject: filip, displayName: Filip Novak, roles: [reviewer, finance-approver]}
  costCenters:
    - {ref: cc-410, name: IT, ownerRef: anna}

template:
  schemaVersion: workflow-template/1
  templateKey: supplier-invoice-standard
  documentTypes: [SUPPLIER_INVOICE]
  matching: {priority: 200, field: legalEntityRef, operator: EQ, value: entity-se}
  steps:
    - key: substance
      labels: {en: "The cost centre's owner confirms the purchase"}
      purpose: VERIFY_SUBSTANCE_AND_CODING
      mode: SEQUENTIAL_ONE
      assignees: [{selector: COST_CENTER_OWNER}]
      deadline: {basis: ACTIVATED_AT, after: P2D}
    - key: budget
      labels: {en: "Above 10,000 SEK, every budget owner accepts the cost"}
      purpose: AUTHORIZE_BUDGET
      includeWhen: {field: grossAmount, operator: GT, value: "10000.00", currency: SEK}
      mode: ALL_OF
      assignees: [{selector: GROUP, groupRef: budget-owners}]
      separation: {denyPriorCoder: true}
      deadline: {basis: DOCUMENT_DUE_DATE, before: P3D}
    - key: finance-final
      labels: {en: "Any one finance approver has the last word, up to 50,000 SEK"}
      purpose: AUTHORIZE_FINAL_OUTCOME
      mode: ANY_OF
      assignees:
        - {selector: ROLE, roleKey: finance-approver, maximumAmount: {value: "50000.00", currency: SEK}}
      deadline: {basis: DOCUMENT_DUE_DATE, before: P1D}

# Round figures in SEK, not market rates. Any other currency counts one to one.
illustrativeRates:
  {EUR: "11", USD: "10", GBP: "12.5", CHF: "12", NOK: "1", DKK: "1.5", ISK: "0.08", PLN: "2.5", CZK: "0.45",
   HUF: "0.03", RON: "2", AUD: "6.5", NZD: "6", CAD: "7", SGD: "7.5", JPY: "0.07"}
