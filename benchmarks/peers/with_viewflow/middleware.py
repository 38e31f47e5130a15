from collections.abc import Callable

from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse

from benchmarks.peers.tokens import subject_of

View = Callable[[HttpRequest], HttpResponse]


def bearer_token(view: View) -> View:
    def authenticated(request: HttpRequest) -> HttpResponse:
        if not (subject := subject_of(request.headers.get("Authorization", ""))):
            return HttpResponse(status=401)
        request.user = User.objects.get(username=subject)
        return view(request)

    return authenticated
