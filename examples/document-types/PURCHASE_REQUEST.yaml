typeKey: PURCHASE_REQUEST
definition:
  displayName: Purchase request
  labels: {en: Purchase request, sv: Inköpsbegäran, de: Bestellanforderung}
  requiredFields: [employeeRef, costCenterRef, grossAmount]
  attributesSchema:
    type: object
    required: [category, justification]
    additionalProperties: false
    properties:
      category: {type: string, enum: [hardware, software, services, other]}
      justification: {type: string, minLength: 3, maxLength: 2000}
      contractMonths: {type: integer, minimum: 1, maximum: 120}
  routingFacts: [category, contractMonths]
  downstreamStates: [ORDERED, RECEIVED, ARCHIVED]
