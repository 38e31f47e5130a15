# What has happened at the demo company. Every supplier, person and account is invented.
#
# A document is submitted `ago` days before the company is made, and then its `acts` follow, each with its own `ago`.
# A line is [description, amount before tax, account, cost centre if not the document's]. Tax and the gross amount are
# worked out at `vat` per cent, 25 by default. A date in `content` is a number of days from the day the company is made.

# Beside examples/directory.yaml. Lars leaves at the end, which blocks the invoice that waits for him.
members:
  - {ref: lars, subject: lars, displayName: Lars Wikner, email: lars@acme.example, employeeRef: E-15, managerRef: bo,
     roles: [reviewer, submitter]}
costCenters:
  - {ref: cc-430, name: Marketing, ownerRef: lars, parentRef: cc-400}
leaver: lars

delegation: {from: carl, to: anna, days: 60, reason: Parental leave}

suppliers:
  nordkabel: {name: Nordkabel AB, account: SE4550000000058398257466}
  renfint: {name: Renfint Städ AB, account: SE0980000000001204418830}
  molnbruket: {name: Molnbruket Hosting AB, account: SE7130000000039527710046}
  skarmhuset: {name: Skärmhuset i Solna AB, account: SE2660000000000774102958}
  spreedruck: {name: Spreedruck GmbH, account: DE41100900002288471003}
  tindra: {name: Tindra Belysning AB, account: SE5812000000013350862217}
  larkspur: {name: Larkspur Metrics Inc., account: "026013576 4471902286"}
  bryggan: {name: Byrå Bryggan AB, account: SE3395000000009914236075}
  kawase: {name: Kawase Optics K.K., account: 0009-216-7740318}

documents:
  # Finished
  - ref: paid-cabling
    ago: 20
    supplier: nordkabel
    content: {displayRef: F-7512, dueDate: 10}
    lines: [["Patch panels, 48 ports", 3480, "5410"], ["Installation, 4 hours", 3400, "6540"]]
    acts: [{ago: 19.2, by: anna, do: approve}, {ago: 17.9, by: fia, do: approve}]
  - ref: paid-hosting
    ago: 19
    supplier: molnbruket
    content: {displayRef: "104882", dueDate: 11}
    lines: [["Virtual servers, one month", 11200, "6540"], [Backup storage, 1840, "6540"]]
    acts:
      - {ago: 18.8, by: anna, do: approve}
      - {ago: 14.1, by: bo, do: approve, comment: As budgeted.}
      - {ago: 13, by: filip, do: approve}
  - ref: refused-lamps
    ago: 16
    supplier: tindra
    content: {displayRef: T-3308, costCenterRef: cc-420, dueDate: 14}
    lines: [["Desk lamps, 12 pieces", 5880, "5410"]]
    acts: [{ago: 15, by: carl, do: reject, disposition: FINAL, comment: We cancelled this order before delivery.}]
  - ref: bus-ticket
    ago: 12
    type: RECEIPT
    shop: Stadslinjen
    vat: 6
    content: {displayRef: Bus to the data centre}
    lines: [[Day ticket, 165, "5810"]]

  # Waiting for Anna
  - ref: overdue-monitors
    ago: 9
    supplier: skarmhuset
    content: {displayRef: "55021", dueDate: 2}
    lines: [["Monitors, 27 inches, 2 pieces", 5960, "5410"], [Monitor arms, 1180, "5410"]]
  - ref: resubmitted-claim
    ago: 7
    type: EXPENSE_CLAIM
    shop: Krog Ankaret
    vat: 12
    content: {displayRef: Release dinner}
    lines: [["Dinner, 6 guests", 2550, "7690"], [Bar, 1140, "7690"]]
    acts:
      - {ago: 6, by: anna, do: reject, comment: The bar bill is private. Please claim only the dinner.}
      - {ago: 0.9, by: sam, do: resubmit, lines: [["Dinner, 6 guests", 2550, "7690"]]}
  - ref: large-invoice
    ago: 1.2
    supplier: nordkabel
    content: {displayRef: F-7731, dueDate: 30, orderRef: PO-2291}
    lines: [["Fibre between floors 2 and 3", 9800, "6540"], [Network switch, 5200, "5410"]]
  - ref: split-invoice
    ago: 1.1
    supplier: renfint
    content: {displayRef: "2204", dueDate: 14}
    lines: [["Cleaning, server room", 2600, "5060"], ["Cleaning, finance office", 3400, "5060", cc-200]]
  - ref: new-account
    ago: 0.8
    supplier: molnbruket
    content: {displayRef: "105317", dueDate: 9, payeeAccounts: [LT607044060008113592]}
    lines: [["Virtual servers, one month", 11200, "6540"], [Backup storage, 2110, "6540"]]
  - ref: credit-note
    ago: 0.7
    supplier: nordkabel
    content: {displayRef: K-0419, isCredit: true, creditedInvoiceRefs: [F-7512]}
    lines: [[Returned patch panel, 1160, "5410"]]
  - ref: dollar-invoice
    ago: 0.6
    supplier: larkspur
    vat: 0
    content: {displayRef: INV-20418, currency: USD, dueDate: 21}
    lines: [["Monitoring, 14 seats", 406, "5420"]]
  - ref: delegated-invoice
    ago: 0.5
    supplier: tindra
    content: {displayRef: T-3471, costCenterRef: cc-420, dueDate: 25}
    lines: [[Ceiling lights for the lobby, 2960, "5170"]]
  - ref: small-invoice
    ago: 0.4
    supplier: skarmhuset
    content: {displayRef: "55390", dueDate: 28}
    lines: [["Keyboards, 3 pieces", 1470, "5410"]]
  - ref: expense-claim
    ago: 0.35
    type: EXPENSE_CLAIM
    shop: Hotell Fyren
    vat: 12
    content: {displayRef: Conference trip}
    lines: [["Room, 3 nights", 5070, "5830"], [Breakfast, 480, "5830"]]
  - ref: time-report
    ago: 0.3
    type: TIME_REPORT
    content: {projectRef: new-office, periodStart: -29, periodEnd: 0}
  - ref: leave-request
    ago: 0.2
    type: LEAVE_REQUEST
    content: {periodStart: 40, periodEnd: 44, attributes: {leaveType: vacation, days: 5}}

  # Waiting for others
  - ref: blocked-invoice
    ago: 11
    supplier: bryggan
    content: {displayRef: B-0877, costCenterRef: cc-430, dueDate: 19}
    lines: [[Spring campaign artwork, 7200, "5910"]]
  - ref: questioned-invoice
    ago: 8
    supplier: nordkabel
    content: {displayRef: F-7644, dueDate: 22, orderRef: PO-2260, orderMismatch: true}
    lines: [["Wireless access points, 8 pieces", 19600, "5410"]]
    acts:
      - {ago: 7, by: anna, do: approve}
      - {ago: 2, by: bo, do: ask, of: sam, question: "The order says six access points. Did we receive eight?"}
  - ref: final-step
    ago: 5
    supplier: renfint
    content: {displayRef: "2151", costCenterRef: cc-420, dueDate: 6}
    lines: [[Window cleaning, 1900, "5060"]]
    acts: [{ago: 4, by: carl, do: approve}]
  - ref: returned-claim
    ago: 3
    type: EXPENSE_CLAIM
    shop: Taxi Mälaren
    vat: 6
    content: {displayRef: Taxi from the airport, costCenterRef: cc-410}
    lines: [[Taxi fare, 640, "5810"]]
    acts: [{ago: 1.5, by: anna, do: reject, comment: Add the project so that we can bill the customer.}]
  - ref: euro-invoice
    ago: 1
    supplier: spreedruck
    vat: 19
    content: {displayRef: R-118, legalEntityRef: entity-de, costCenterRef: cc-500, currency: EUR, dueDate: 21}
    lines: [["Brochures, 2,000 copies", 1200, "6150"]]
  - ref: unroutable-invoice
    ago: 0.25
    supplier: kawase
    vat: 0
    content: {displayRef: KO-88213, currency: JPY, dueDate: 45}
    lines: [[Fibre inspection scope, 86000, "5410"]]
    refusal: no-exchange-rate
  - ref: payslip
    ago: 0
    by: pia
    type: PAYSLIP
    content: {grossAmount: "48000.00", currency: SEK, periodStart: -29, periodEnd: 0, payrollDate: 10}
