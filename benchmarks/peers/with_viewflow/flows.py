import json

from django.http import HttpRequest, JsonResponse
from django.urls import path
from django.views.decorators.http import require_POST
from viewflow import this
from viewflow.workflow import flow, lock
from viewflow.workflow.flow import FlowViewset
from viewflow.workflow.models import Process

from benchmarks.peers.tokens import APPROVERS


@require_POST
def submit(request: HttpRequest) -> JsonResponse:
    return _next_of(InvoiceFlow.start.run(data={"invoice": json.loads(request.body), "submitter": request.user.pk}))


@require_POST
def approve(request: HttpRequest, **_: int) -> JsonResponse:
    """Viewflow has locked the process, and checked that the caller owns the task."""
    request.activation.execute()
    return _next_of(request.activation.process)


def _next_of(process: Process) -> JsonResponse:
    task = None if process.finished else process.task_set.get(status="ASSIGNED")
    return JsonResponse({"next": task and task.flow_task.reverse("execute", args=[process.pk, task.pk])})


class InvoiceFlow(flow.Flow):
    lock_impl = lock.select_for_update_lock

    start = flow.StartHandle().Next(this.step0)
    step0 = flow.View(approve).Assign(username=APPROVERS[0]).Next(this.step1)
    step1 = flow.View(approve).Assign(username=APPROVERS[1]).Next(this.step2)
    step2 = flow.View(approve).Assign(username=APPROVERS[2]).Next(this.end)
    end = flow.End()


urlpatterns = [path("documents", submit), path("invoices/", FlowViewset(InvoiceFlow).urls)]
