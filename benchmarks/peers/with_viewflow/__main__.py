"""Makes the tables and the users."""

import django
from django.contrib.auth import get_user_model
from django.core.management import call_command

from benchmarks.peers.tokens import APPROVERS

django.setup()
call_command("migrate")
for name in ("erp", *APPROVERS):
    get_user_model().objects.create_user(name)
