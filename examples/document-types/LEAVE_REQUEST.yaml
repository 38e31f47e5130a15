typeKey: LEAVE_REQUEST
definition:
  displayName: Leave request
  labels: {en: Leave request, sv: Ledighetsansökan, de: Urlaubsantrag}
  requiredFields: [employeeRef, periodStart, periodEnd]
  attributesSchema:
    type: object
    required: [leaveType, days]
    additionalProperties: false
    properties:
      leaveType: {type: string, enum: [vacation, parental, unpaid]}
      days: {type: number, exclusiveMinimum: 0, maximum: 366}
  routingFacts: [leaveType, days]
  downstreamStates: [BOOKED, ARCHIVED]
