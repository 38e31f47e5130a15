"""Made-up rates in the ECB's layouts."""

DAILY_CSV = b"Date, USD, SEK, \n22 December 2026, 1.2500, 11.00, \n"
HISTORIC_CSV = b"Date,USD,CYP,SEK,\n2026-12-22,1.2500,N/A,11.00,\n2026-12-21,1.24,N/A,N/A,\n"
DAILY_XML = b"""<?xml version="1.0" encoding="UTF-8"?>
<g:Envelope xmlns:g="http://www.gesmes.org/xml/2002-08-01" xmlns="http://www.ecb.int/vocabulary/2002-08-01/eurofxref">
<Cube><Cube time="2026-12-22">
<Cube currency="USD" rate="1.2500"/>
<Cube currency="SEK" rate="11.00"/>
</Cube></Cube></g:Envelope>"""
