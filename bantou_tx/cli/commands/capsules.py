"""Proposed changes, each of about one pull request."""

from argparse import Namespace

from bantou_tx.cli.board import ID, INITIATIVE, SCOPE_TYPE, SUBSYSTEM, short
from bantou_tx.cli.declare import Argument, Failed, TextArgument, command, commas, given, me
from bantou_tx.cli.output import note, show, show_listing
from bantou_tx.client import Client, Refused
from bantou_tx.text.escaping import one_line

TYPE_CHECKING = False
if TYPE_CHECKING:
    from bantou_tx.client.shapes import Capsule

STATUS = Argument(
    "--status", choices=("open", "in_review", "merged", "abandoned"), help="Its status."
)
GOAL = Argument("--goal", help="What the change achieves.")
REVIEWER = Argument("--reviewer", help="Who reviews it.")
FILTERS = (STATUS, Argument("--owner", dest="owner_agent", help="Its owner."), INITIATIVE, REVIEWER)


FIELDS = (
    GOAL,
    Argument("--owner", dest="owner_agent", help="Who makes it."),
    Argument("--branch", help="The branch that holds it."),
    Argument("--base", dest="base_commit", help="The commit that it starts from."),
    Argument(
        "--paths",
        dest="allowed_paths",
        metavar="FILE,…",
        type=commas,
        help="The files that it may touch.",
    ),
    Argument("--acceptance", help="When it is finished."),
    REVIEWER,
    INITIATIVE,
    Argument("--task", dest="task_id", help="The task that it carries out."),
    SUBSYSTEM,
    SCOPE_TYPE,
    Argument("--blocked-by", metavar="ID,…", type=commas, help="Capsules to merge first."),
    Argument("--supersedes", help="The capsule that it replaces."),
)
CHANGES = (STATUS, *FIELDS)
HAND_IN = (Argument("--task", help="Default: the task that your turn is about."), GOAL, REVIEWER)


def _row(capsule: "Capsule") -> dict[str, object]:
    return {
        "capsule": short(capsule["id"]),
        "status": capsule["status"],
        "stage": capsule.get("stage"),
        "owner": capsule["ownerAgent"],
        "branch": capsule["branch"],
        "initiative": short(capsule.get("initiativeId")),
        "task": short(capsule.get("taskId")),
        "goal": capsule["goal"],
    }


@command(*FIELDS)
def create(client: Client, args: Namespace) -> None:
    """Propose a change, called a capsule, and reserve its files.

    With `gitRoot`, what you leave out is filled in. Without it, give the first six flags.
    """
    made = client.capsule_create(agent=me(), **given(args, FIELDS))
    text = one_line(f"Capsule {made['id']} created on {made['branch']} [{made['status']}]")
    if near := [f"{short(each['capsuleId'])}({each['level']})" for each in made["conflicts"]]:
        text += f"\nWeak conflicts: {', '.join(near)}"
    show(args, made, text)


@command(*FILTERS)
def listing(client: Client, args: Namespace) -> None:
    """List capsules: the changes that agents have proposed."""
    found = client.iter_capsule_list(**given(args, FILTERS))
    show_listing(args, "capsules", found, _row, "No capsules found.")


@command(Argument("--agent", help="Whose. Default: `WANMAN_AGENT_NAME`."), STATUS)
def mine(client: Client, args: Namespace) -> None:
    """List your own active capsules."""
    found = client.iter_capsule_mine(agent=args.agent or me(), status=args.status)
    show_listing(
        args,
        "capsules",
        found,
        lambda each: {**_row(each), "acceptance": each["acceptance"]},
        "No owned capsules found.",
    )


@command(ID)
def get(client: Client, args: Namespace) -> None:
    """Print a capsule as JSON."""
    show(args, client.capsule_get(args.id))


@command(ID, *CHANGES)
def update(client: Client, args: Namespace) -> None:
    """Change a capsule."""
    changed = client.capsule_update(args.id, agent=me(), **given(args, CHANGES))
    show(args, changed, f"Capsule {changed['id']} updated [{changed['status']}]")


@command(*HAND_IN)
def hand_in(client: Client, args: Namespace) -> None:
    """Hand in what you have committed, to be reviewed, checked and merged."""
    try:
        capsule = client.capsule_submit(agent=me(), **given(args, HAND_IN))
    except Refused as refusal:
        why, _, details = str(refusal).partition("\n")
        for line in details.splitlines():
            note(f"  {line}")
        raise Failed(why) from None
    to = "" if capsule["reviewer"] == "human" else f" to {capsule['reviewer']}"
    text = f"Capsule {short(capsule['id'])} submitted{to}."
    show(args, capsule, f"{one_line(text)} End your turn: you are woken if it is sent back.")


@command(ID)
def submit(client: Client, args: Namespace) -> None:
    """Hand in what is committed on a capsule's branch, to be reviewed and merged."""
    capsule = client.capsule_update(args.id, status="in_review", agent=me())
    show(args, capsule, f"Capsule {capsule['id']} submitted. You are told if it is sent back.")


@command(ID, Argument("--commit", help="Refuse unless this is the commit in review."))
def approve(client: Client, args: Namespace) -> None:
    """Let a capsule that you review be checked and merged."""
    capsule = client.capsule_review(args.id, "approve", commit=args.commit, agent=me())
    show(args, capsule, f"Capsule {capsule['id']} approved.")


@command(ID, TextArgument("comment", help="What its owner must mend."))
def reject(client: Client, args: Namespace) -> None:
    """Send a capsule that you review back to its owner."""
    capsule = client.capsule_review(args.id, "reject", comment=args.comment, agent=me())
    show(args, capsule, f"Capsule {capsule['id']} sent back.")
