"""What sets an unusual submission apart. A refusal of an ordinary one is an error; of any other, a warning."""

from app.analysis.rules.claims.routes import Routes
from app.analysis.rules.logic import TRUE, Claim


def usual(routes: Routes) -> dict[str, Claim]:
    """Each thing that holds for an ordinary submission, after words for one for which it does not."""
    space, logic = routes.space, routes.space.logic
    people, coding = space.people, space.coding
    human = logic.where(people.concerns, lambda members: members[0].kind == "HUMAN")
    return {
        "that lacks a cost centre": logic.all(map(logic.given, (coding.center, *coding.shares)))
        if any(coding.shares[0].values)
        else TRUE,
        "that lacks a fact which the policy tests": routes.truths.complete(),
        "that is split over cost centres": -coding.split,
        "that one member submits for another": logic.either(
            people.on_their_own, -people.active(people.concerns, space.now)
        ),
        "of an employee who has left": people.active(people.concerns, space.now),
        "that a service account submits in its own name": human,
        "that is flagged": logic.plain(space.fields["flags"]) if "flags" in space.fields else TRUE,
        "that is submitted at a later date": space.at(space.now),
    }
