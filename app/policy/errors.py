from app.kernel.refusal import Refusal


class NotADraft(Refusal):
    code = "not-a-draft"
    status = 409
    message = "A version that has been published or retired never changes. Create the next version."


class AlreadyPublished(Refusal):
    code = "already-published"
    status = 409
    message = "This version is already live there. Create the next version to change the policy."


class AlreadyRetired(Refusal):
    code = "already-retired"
    status = 409
    message = "This version is retired. To use its content again, roll back to it if it was live, or draft it anew."


class NeverPublished(Refusal):
    code = "never-published"
    status = 409
    message = "Only a version that has been live can be rolled back to. Publish a draft instead."


class OutdatedVersion(Refusal):
    code = "outdated-version"
    status = 409
    message = "A later version has been published since. Create the next version from that one, or roll back."


class ChangesRequested(Refusal):
    code = "changes-requested"
    status = 409
    message = "A reviewer has asked for changes. Edit the draft, or have that reviewer approve it."


class TemplateIsFallback(Refusal):
    code = "template-is-fallback"
    status = 409
    message = "A selection policy names this template as its fallback. Change that policy first."


class SecondPersonRequired(Refusal):
    code = "second-person-required"
    status = 403
    message = "You edited this version last, so someone else has to review and publish it."
