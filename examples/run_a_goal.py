"""Give a team a goal from Python: `python run_a_goal.py GOAL [CONFIG]`."""

import sys

import bantou_tx


def brief(context):
    context.client.context_set("audience", "people who are new to the subject")


def show(context):
    done = sum(task.status == "done" for task in context.tasks)
    print(f"after {context.loop} turns: {done} of {len(context.tasks)} tasks are done")


outcome = bantou_tx.run(
    sys.argv[1],
    config=sys.argv[2] if sys.argv[2:] else None,
    budget=5,
    after_healthy=brief,
    after_poll=show,
    should_stop=lambda context: len(context.tasks) > 20,
)
print(outcome.headline, "The report is in", outcome.output)
sys.exit(outcome.exit_code)
