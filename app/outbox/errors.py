from app.kernel.refusal import Refusal


class EpochChanged(Refusal):
    code = "epoch-changed"
    status = 409
    message = (
        "The feed was restored from a backup, so later positions now name other events. "
        "Continue with after=resumeAfter and epoch=streamEpoch, and reconcile what you read beyond that position."
    )
