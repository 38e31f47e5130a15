"""What sets an unusual submission apart. A refusal of an ordinary one is an error; of any other, a warning."""

from app.analysis.rules.documents.space import Space
from app.analysis.rules.logic import TRUE, Claim

LACKS_A_FACT = "lacks a fact that the policy goes by"


def usual(space: Space) -> dict[str, Claim]:
    """Each thing that holds for an ordinary submission, after what one that departs from it does or is."""
    logic, people, coding = space.logic, space.people, space.coding
    employed = people.active(people.concerns, space.now)
    centers = (coding.center, *coding.shares) if any(coding.shares[0].values) else ()
    return {
        "is submitted at a later date": space.at(space.now),
        "lacks a cost centre": logic.all(map(logic.given, centers)),
        "is split over cost centres": -coding.split,
        "is submitted by one member for another": logic.either(people.on_their_own, -employed),
        "concerns an employee who has left": employed,
        "comes from a service account in its own name": logic.where(people.concerns, lambda m: m[0].kind == "HUMAN"),
        "is flagged": logic.plain(space.fields["flags"]) if "flags" in space.fields else TRUE,
    }
