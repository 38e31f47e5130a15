from app.kernel.refusal import Refusal


class NoChannel(Refusal):
    code = "no-notification-channel"
    status = 409
    message = (
        "There is nowhere to send it. Connect a chat, or turn mail on and have an address added to your membership."
    )
